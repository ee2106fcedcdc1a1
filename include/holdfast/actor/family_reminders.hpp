// The reminders of entities. Their family's actor claims the timers that are due, and wakes them.
#pragma once

#include <holdfast/actor/reminders.hpp>

#include <map>
#include <set>

namespace holdfast::detail {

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
    if (!shared_->has_adopted) co_await events.adopt_timers(family());
    shared_->has_adopted = true;
    const calendar_time now = calendar_now(ctx);
    const timer_claim claimed =
        co_await events.claim_timers(family(), now, calendar_later(now, shared_->lease), room);
    for (const timer_address& each : claimed.timers) {
      std::shared_ptr<void> claim = track(each, ctx.self());
      if (!claim) continue;
      deliver(entity_of(std::string_view(each.key).substr(family().size())),
              timer_due{.name = each.name, .claim = std::move(claim)}, true);
    }
    if (claimed.next > now || !must_wait_for_room()) {
      poll_by(ctx.self(), claimed.next, calendar_now(ctx));
    }
  }

 private:
  // A backlog is claimed no faster than it is handled, so other processes get a share. It is
  // counted in entities, so that one with many timers holds up no other.
  static constexpr std::size_t most_entities = 256;
  static constexpr std::size_t most_timers = 10'000;
  static constexpr std::size_t worth_a_commit = 64;

  struct shared {
    shared(std::string name, bool serves, time_span span)
        : family(std::move(name)), is_serving(serves), lease(span) {}

    std::size_t room() const noexcept {
      return std::min(most_entities - in_flight.size(), most_timers - timers_in_flight);
    }

    void release(const timer_address& timer, const actor_ref<poll>& poller) {
      const std::lock_guard lock(mutex);
      const auto names = in_flight.find(timer.key);
      names->second.erase(timer.name);
      if (names->second.empty()) in_flight.erase(names);
      --timers_in_flight;
      if (!waits_for_room || room() < worth_a_commit) return;
      waits_for_room = false;
      send_after(poller, "room", {}, poll{});
    }

    const std::string family;
    const bool is_serving;
    const time_span lease;
    bool has_adopted = false;  // For the family's actor only.

    std::mutex mutex;  // Guards the rest.
    calendar_time next_poll = calendar_time::max();
    std::map<std::string, std::set<std::string>> in_flight;
    std::size_t timers_in_flight = 0;
    bool waits_for_room = false;
  };

  std::size_t begin_poll() const {
    const std::lock_guard lock(shared_->mutex);
    shared_->next_poll = calendar_time::max();
    shared_->waits_for_room = shared_->room() == 0;
    return shared_->room();
  }

  bool must_wait_for_room() const {
    const std::lock_guard lock(shared_->mutex);
    shared_->waits_for_room = shared_->room() < worth_a_commit;
    return shared_->waits_for_room;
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
    if (!shared_->in_flight[timer.key].insert(timer.name).second) return nullptr;
    ++shared_->timers_in_flight;
    lock.unlock();
    return {shared_.get(), [all = shared_, timer, poller = std::move(poller)](void*) {
              all->release(timer, poller);
            }};
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast::detail
