// The reminders of entities. Their family's actor claims the timers that are due, and wakes them.
//
// An entity's reminders enter its mailbox one at a time, so its commands never wait behind many.
#pragma once

#include <holdfast/actor/reminders.hpp>

#include <deque>
#include <map>
#include <set>

namespace holdfast::detail {

class family_reminders {
 public:
  struct poll {};

  family_reminders(std::string family, const entity_options& options)
      : shared_(std::make_shared<shared>(std::move(family), options)) {}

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
      if (!track(each)) continue;
      auto held = std::make_shared<claim>(shared_, each, ctx.self());
      remind(entity_of(std::string_view(each.key).substr(family().size())), std::move(held));
    }
    if (claimed.next > now || !must_wait_for_room()) {
      poll_by(ctx.self(), claimed.next, calendar_now(ctx));
    }
  }

  /// For an entity that starts on `reminder`: queues its next, if it has one.
  static void pass_on(const timer_due& reminder, const actor_ref<timer_due>& entity) {
    claim* const started = static_cast<claim*>(reminder.claim.get());
    if (started == nullptr || started->has_started.exchange(true)) return;
    std::optional<std::string> name = started->all->take_next(started->timer.key);
    if (!name) return;
    remind(entity,
           std::make_shared<claim>(
               started->all, timer_address{started->timer.key, std::move(*name)}, started->poller));
  }

 private:
  static constexpr std::size_t most_timers = 10'000;

  struct entity_timers {
    std::set<std::string> names;      // All that are claimed and not yet handled.
    std::deque<std::string> waiting;  // Those of them that have no reminder yet.
    bool has_reminder_queued = false;
  };

  struct shared {
    shared(std::string name, const entity_options& given)
        : family(std::move(name)),
          is_serving(given.serves_timers),
          lease(given.timer_retry),
          most_entities(
              std::clamp<std::size_t>(std::min(given.max_live, given.max_waiting / 2), 4, 256)) {}

    std::size_t room() const noexcept {
      return std::min(most_entities - in_flight.size(), most_timers - timers_in_flight);
    }

    bool is_worth_a_commit() const noexcept { return room() >= most_entities / 4; }

    std::optional<std::string> take_next(const std::string& key) {
      const std::lock_guard lock(mutex);
      entity_timers& own = in_flight.at(key);
      own.has_reminder_queued = !own.waiting.empty();
      if (own.waiting.empty()) return std::nullopt;
      std::string name = std::move(own.waiting.front());
      own.waiting.pop_front();
      return name;
    }

    /// Those behind a reminder that was dropped are left for a later claim too.
    void release(const timer_address& timer, bool was_dropped, const actor_ref<poll>& poller) {
      const std::lock_guard lock(mutex);
      const auto found = in_flight.find(timer.key);
      entity_timers& own = found->second;
      timers_in_flight -= own.names.erase(timer.name);
      if (was_dropped) {
        for (const std::string& name : own.waiting) timers_in_flight -= own.names.erase(name);
        own.waiting.clear();
        own.has_reminder_queued = false;
      }
      if (own.names.empty()) in_flight.erase(found);
      if (!waits_for_room || !is_worth_a_commit()) return;
      waits_for_room = false;
      send_after(poller, "room", {}, poll{});
    }

    const std::string family;
    const bool is_serving;
    const time_span lease;

    // A backlog is claimed no faster than it is handled, so other processes get a share, and
    // commands find room in the line for a place. It is counted in entities, so that one with many
    // timers holds up no other.
    const std::size_t most_entities;
    bool has_adopted = false;  // For the family's actor only.

    std::mutex mutex;  // Guards the rest.
    calendar_time next_poll = calendar_time::max();
    std::map<std::string, entity_timers> in_flight;
    std::size_t timers_in_flight = 0;
    bool waits_for_room = false;
  };

  /// It lives as long as its reminder.
  struct claim : pinned {
    claim(std::shared_ptr<shared> in, timer_address of, actor_ref<poll> family)
        : all(std::move(in)), timer(std::move(of)), poller(std::move(family)) {}
    ~claim() { all->release(timer, !has_started, poller); }

    const std::shared_ptr<shared> all;
    const timer_address timer;
    const actor_ref<poll> poller;
    std::atomic<bool> has_started{false};
  };

  static void remind(const actor_ref<timer_due>& entity, std::shared_ptr<claim> held) {
    std::string name = held->timer.name;
    deliver(entity, timer_due{.name = std::move(name), .claim = std::move(held)}, true);
  }

  std::size_t begin_poll() const {
    const std::lock_guard lock(shared_->mutex);
    shared_->next_poll = calendar_time::max();
    shared_->waits_for_room = shared_->room() == 0;
    return shared_->room();
  }

  bool must_wait_for_room() const {
    const std::lock_guard lock(shared_->mutex);
    shared_->waits_for_room = !shared_->is_worth_a_commit();
    return shared_->waits_for_room;
  }

  void poll_by(const actor_ref<poll>& poller, calendar_time due, calendar_time now) const {
    const std::lock_guard lock(shared_->mutex);
    if (due >= shared_->next_poll) return;
    shared_->next_poll = due;
    send_after(poller, "due", due - now, poll{});
  }

  /// Whether its reminder is to be sent now.
  bool track(const timer_address& timer) const {
    const std::lock_guard lock(shared_->mutex);
    entity_timers& own = shared_->in_flight[timer.key];
    if (!own.names.insert(timer.name).second) return false;
    ++shared_->timers_in_flight;
    if (!std::exchange(own.has_reminder_queued, true)) return true;
    own.waiting.push_back(timer.name);
    return false;
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast::detail
