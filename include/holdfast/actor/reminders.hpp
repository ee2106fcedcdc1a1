// How a persistent actor comes to look at a durable timer when it is due.
//
// A reminder is a `timer_due` with only a name, and promises nothing: the actor reads the timer,
// and handles it only if it is there and due. So one too many does no harm.
#pragma once

#include <holdfast/actor/effect.hpp>
#include <holdfast/actor/timers.hpp>

#include <set>

namespace holdfast::detail {

inline calendar_time calendar_now(const actor_context<>& ctx) noexcept {
  return calendar_now(ref_access::cell_of(ctx)->system()->env);
}

struct no_reminders {};

/// For an actor that stays live, and is its key's only writer.
struct own_reminders {
  static constexpr std::chrono::seconds retry{5};

  static std::string family() { return {}; }

  /// Nothing if the timer is gone.
  static void expect(const actor_context<>& ctx, const std::string& name,
                     std::optional<calendar_time> due) {
    const std::string own_name = "holdfast durable timer\n" + name;
    if (due) {
      send_after(ctx.self().as<timer_due>(), own_name, *due - calendar_now(ctx), timer_due{name});
    } else {
      cancel_timer(ctx.self(), own_name);
    }
  }

  /// For a timer whose state is not known.
  static void doubt(const actor_context<>& ctx, const std::string& name) {
    expect(ctx, name, calendar_now(ctx) + retry);
  }
};

/// For entities: their family's actor claims what is due, and wakes them.
class family_reminders {
 public:
  struct poll {};

  /// `lease` is how long a claim lasts. Unless it `is_serving`, it only names the family.
  family_reminders(std::string family, bool is_serving, time_span lease)
      : shared_(std::make_shared<shared>(std::move(family), is_serving, lease)) {}

  const std::string& family() const noexcept { return shared_->family; }

  void expect(const actor_context<>& ctx, const std::string&,
              std::optional<calendar_time> due) const {
    if (due && shared_->is_serving) poll_by(ctx.parent().as<poll>(), *due, calendar_now(ctx));
  }

  static void doubt(const actor_context<>&, const std::string&) noexcept {}

  /// Handles `poll`. `entity_of(id)` gives a reference that takes `timer_due`.
  template <timer_journal Journal, std::invocable<std::string_view> Find>
  task<void> serve(Journal& events, const actor_context<poll>& ctx, const Find& entity_of) const {
    const std::size_t room = begin_poll();
    if (room == 0) co_return;
    const calendar_time now = calendar_now(ctx);
    const timer_claim claimed =
        co_await events.claim_timers(family(), now, calendar_later(now, shared_->lease), room);
    for (const timer_address& each : claimed.timers) {
      std::shared_ptr<void> claim = track(each, ctx.self());
      if (!claim) continue;
      dispatch(entity_of(std::string_view(each.key).substr(family().size())),
               timer_due{.name = each.name, .claim = std::move(claim)});
    }
    poll_by(ctx.self(), claimed.next, calendar_now(ctx));
  }

 private:
  /// So that a backlog is claimed no faster than it is handled, and other processes get a share.
  static constexpr std::size_t most_in_flight = 256;

  struct shared {
    shared(std::string name, bool serves, time_span span)
        : family(std::move(name)), is_serving(serves), lease(span) {}

    const std::string family;
    const bool is_serving;
    const time_span lease;
    std::mutex mutex;
    calendar_time next_poll = calendar_time::max();
    std::set<timer_address> in_flight;
    bool waits_for_room = false;
  };

  std::size_t begin_poll() const {
    const std::lock_guard lock(shared_->mutex);
    shared_->next_poll = calendar_time::max();
    shared_->waits_for_room = shared_->in_flight.size() == most_in_flight;
    return most_in_flight - shared_->in_flight.size();
  }

  void poll_by(const actor_ref<poll>& poller, calendar_time due, calendar_time now) const {
    const std::lock_guard lock(shared_->mutex);
    if (due >= shared_->next_poll) return;
    shared_->next_poll = due;
    send_after(poller, "due", due - now, poll{});
  }

  /// Null if its last reminder is still on its way.
  std::shared_ptr<void> track(const timer_address& timer, actor_ref<poll> poller) const {
    std::unique_lock lock(shared_->mutex);
    const auto [entry, is_new] = shared_->in_flight.insert(timer);
    lock.unlock();
    if (!is_new) return nullptr;
    return {shared_.get(), [all = shared_, at = entry, poller = std::move(poller)](void*) {
              const std::lock_guard ended(all->mutex);
              all->in_flight.erase(at);
              if (std::exchange(all->waits_for_room, false)) send_after(poller, "room", {}, poll{});
            }};
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast::detail
