// The state of the plain actor that a persistent one is: how it recovers, and obeys a command.
#pragma once

#include <holdfast/actor/key_fold.hpp>
#include <holdfast/actor/reminders.hpp>

namespace holdfast::detail {

/// A handler that only reads, and needs neither a task nor its context for that.
template <class Handler, class State, class Message>
concept plain_reader = !std::same_as<std::remove_const_t<Message>, timer_due> &&
                       std::invocable<Handler&, const State&, Message&> &&
                       std::is_void_v<std::invoke_result_t<Handler&, const State&, Message&>>;

template <journal Journal, class State, class Event, class Reminders>
class journal_writer {
  using decision = effect<State, Event>;
  static constexpr bool has_timers = !std::same_as<Reminders, no_reminders>;

 public:
  using state_type = State;

  journal_writer(std::shared_ptr<Journal> events, event_source<State, Event> source,
                 Reminders reminders)
      : view_(std::move(events), std::move(source)), reminders_(std::move(reminders)) {}

  const State& state() const noexcept { return view_.state(); }
  bool is_behind() const noexcept { return is_behind_; }

  /// Whether the last command failed only as another writer was first. It has then stored nothing.
  bool was_overtaken() const noexcept { return was_overtaken_; }

  /// Makes the next command read the journal first.
  void distrust() noexcept { is_behind_ = true; }

  task<void> recover(const actor_context<>& ctx) {
    const auto warn = warner(ctx);
    if (ref_access::cell_of(ctx)->is_entity()) {  // Others write to its key too, and may erase it.
      co_await view_.follow(true, warn);
    } else {
      co_await view_.catch_up(true, warn);
    }
    if constexpr (std::same_as<Reminders, own_reminders>) {
      const std::vector<stored_timer> all = co_await view_.timers({});
      for (const stored_timer& each : all) reminders_.expect(ctx, each.name, each.due);
    }
    // A write of unknown outcome may land later, until some event has taken its first number.
    if (unknown_write_ && view_.sequence() >= *unknown_write_) unknown_write_.reset();
    is_behind_ = unknown_write_.has_value();
  }

  /// For an actor that starts though it could not recover. Its next command tries again, and so
  /// does a reminder, as it does not know its durable timers yet.
  void put_off_recovery([[maybe_unused]] const actor_context<>& ctx) const {
    if constexpr (has_timers) reminders_.doubt(ctx, "recovery");
  }

  template <class Context, class Handler, class Message>
  task<void> obey(const Context& ctx, Handler& handler, Message& message) {
    was_overtaken_ = false;
    if constexpr (has_timers && std::same_as<std::remove_const_t<Message>, timer_due>) {
      return obey_timer(ctx, handler, message.name);
    } else {
      return obey_command(ctx, handler, message);
    }
  }

 private:
  static auto warner(const actor_context<>& ctx) {
    return std::function([&ctx](const failure& error) {
      ref_access::cell_of(ctx)->report({}, error, directive::resume);
    });
  }

  template <class T>
  static decision decision_in(result<T>&& decided) {
    if constexpr (std::is_void_v<T>) {
      decided.value();
      return {};
    } else {
      return std::move(decided).value();
    }
  }

  template <class Context, class Handler, class Message>
  task<void> obey_command(const Context& ctx, Handler& handler, Message& message,
                          const stored_timer* fired = nullptr) {
    if (fired == nullptr) {
      if (is_behind_) co_await recover(ctx);
      if (!ref_access::cell_of(ctx)->goes_on_with(any_value::of(message))) co_return;
    }
    const auto decide = [&] { return call_handler(ctx, handler, message, state()); };
    auto decided = co_await awaited_outcome_of(decide);
    const decision chosen = decision_in(std::move(decided));
    co_await carry_out(ctx, chosen, fired);
  }

  template <class Context, class Handler>
  task<void> obey_timer(const Context& ctx, Handler& handler, const std::string& name) {
    if (name.empty()) co_return;
    reminders_.doubt(ctx, name);
    if (is_behind_) co_await recover(ctx);
    const std::vector<stored_timer> found = co_await view_.timers(name);
    if (found.empty()) co_return reminders_.expect(ctx, name, std::nullopt);
    const stored_timer& timer = found.front();
    if (timer.due > calendar_now(ctx)) co_return reminders_.expect(ctx, name, timer.due);

    reminders_.doubt(ctx, name);  // In place of a reminder that recovery has set for right now.
    timer_due message{timer.name, timer.data, timer.due};
    co_await obey_command(ctx, handler, message, &timer);
  }

  task<void> carry_out(const actor_context<>& ctx, const decision& chosen,
                       const stored_timer* fired) {
    const timer_writes timers = writes_for(ctx, chosen.timers, fired);
    if (!chosen.events.empty() || !timers.by_name.empty()) {
      co_await store(ctx, chosen.events, timers);
    }
    if (chosen.then) chosen.then(state());
    const auto warn = warner(ctx);
    if (!chosen.events.empty()) co_await view_.snapshot_if_due(warn);
  }

  timer_writes writes_for([[maybe_unused]] const actor_context<>& ctx,
                          const std::vector<timer_change>& changes,
                          const stored_timer* fired) const {
    timer_writes writes;
    if (changes.empty() && fired == nullptr) return writes;
    if constexpr (has_timers) {
      writes.family = reminders_.family();
      if (fired != nullptr) writes.by_name[writes.fired.emplace(*fired).name];
      for (const timer_change& each : changes) {
        std::optional<stored_timer>& timer = writes.by_name[each.name];
        timer.reset();
        if (each.after)
          timer = {each.name, calendar_later(calendar_now(ctx), *each.after), each.data};
      }
    } else {
      refuse("effect.timers", "empty, unless timer_due is among the actor's messages", "not");
    }
    return writes;
  }

  task<void> store([[maybe_unused]] const actor_context<>& ctx, const std::vector<Event>& events,
                   const timer_writes& timers) {
    std::vector<journal_record> records = view_.encode(events);
    require_commit(view_.source().key, view_.sequence(), records, timers);
    const std::uint32_t last_checksum = records.empty() ? 0 : records.back().checksum;
    is_behind_ = true;
    try {
      if constexpr (has_timers) {
        for (const auto& each : timers.by_name) reminders_.doubt(ctx, each.first);
        co_await view_.append(std::move(records), timers);
        for (const auto& [name, timer] : timers.by_name) {
          reminders_.expect(ctx, name, timer ? std::optional(timer->due) : std::nullopt);
        }
      } else {
        co_await view_.append(std::move(records));
      }
    } catch (const journal_error& error) {
      was_overtaken_ = error.code() == errc::journal_conflict;
      if (!was_overtaken_) {
        unknown_write_ = view_.sequence() + 1;
      } else if (unknown_write_) {  // The other writer may be this actor's own late write.
        throw journal_error(errc::journal_failed, error.what());
      }
      throw;
    }
    if (!events.empty()) {
      view_.apply(events, last_checksum);
      unknown_write_.reset();
    }
    is_behind_ = unknown_write_.has_value();
  }

  key_fold<Journal, State, Event> view_;
  [[no_unique_address]] Reminders reminders_;
  bool is_behind_ = true;
  bool was_overtaken_ = false;
  std::optional<std::uint64_t> unknown_write_;
};

/// Shows an `after_stop` the folded state, and not the writer.
template <class Writer>
decltype(actor_options::after_stop) showing_state(decltype(actor_options::after_stop) users) {
  if (!users) return nullptr;
  return [users = std::move(users)](const any_value& writer, const actor_context<>& self) {
    users(writer ? any_value::of(writer.as<Writer>()->state()) : any_value(), self);
  };
}

template <class Journal, class... Messages>
using timer_mistake = mistake::when<among<timer_due, Messages...> && !timer_journal<Journal>,
                                    mistake::journal_without_timers<Journal>>;

}  // namespace holdfast::detail
