// What can be chosen for a family of entities.
#pragma once

#include <holdfast/actor/options.hpp>

namespace holdfast {

struct entity_options {
  std::string name{};  ///< Of the family's actor, whose children they are.
  std::size_t max_live = 10'000;
  std::size_t max_waiting = 10'000;  ///< Entities that have mail, and no place among the live yet.
  time_span shutdown_after = std::chrono::minutes(2);
  std::size_t mailbox_size = 10'000;
  decltype(actor_options::after_stop) after_stop{};  ///< Runs at the end of each life.

  /// Reads the journal before each command, to see at once what other processes have stored. A
  /// program that is the only one to write or erase the family's keys may turn it off.
  bool always_catches_up = true;

  bool serves_timers = true;  ///< False leaves the family's durable timers to other processes.
  time_span timer_poll = std::chrono::seconds(1);  ///< For the timers that other processes set.

  /// A durable timer that has not been handled this long after its claim is claimed again.
  time_span timer_retry = std::chrono::seconds(10);

  bool handles_late_asks = false;  ///< As in `actor_options`.
};

inline entity_options checked(entity_options given) {
  require_positive("entity_options.max_live", given.max_live);
  require_positive("entity_options.max_waiting", given.max_waiting);
  require_positive("entity_options.shutdown_after", given.shutdown_after);
  require_positive("entity_options.mailbox_size", given.mailbox_size);
  require_positive("entity_options.timer_poll", given.timer_poll);
  require_positive("entity_options.timer_retry", given.timer_retry);
  return given;
}

}  // namespace holdfast
