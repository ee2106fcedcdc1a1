// What a persistent actor's command decides: events, durable timers, and what follows them.
#pragma once

#include <holdfast/journal.hpp>

#include <functional>

namespace holdfast {

/// What `set_timer` and `cancel_timer` give.
struct timer_change {
  std::string name{};
  std::optional<time_span> after{};  ///< Nothing cancels it.
  std::string data{};
};

/// The actor gets `timer_due` after `delay`, in place of any durable timer of that name.
[[nodiscard]] inline timer_change set_timer(std::string name, time_span delay,
                                            std::string data = {}) {
  return {std::move(name), std::max(delay, time_span()), std::move(data)};
}

[[nodiscard]] inline timer_change cancel_timer(std::string name) { return {std::move(name)}; }

/// A durable timer's message. An actor that sets such timers has it among its messages.
struct timer_due {
  std::string name{};
  std::string data{};
  calendar_time due{};
  std::shared_ptr<void> claim{};  ///< The library's own: it tells when the message is gone.
};

/// What a command handler decides.
template <class State, class Event>
struct effect {
  std::vector<Event> events{};  ///< Stored all or none.

  /// Runs once they are durable and folded in: the place for replies and other side effects.
  std::function<void(const State&)> then{};
  std::vector<timer_change> timers{};  ///< In the same commit. The last for a name counts.
};

}  // namespace holdfast
