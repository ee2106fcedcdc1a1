// What can be chosen for an actor, its system and a family of entities, and what their hooks are
// given.
#pragma once

#include <holdfast/any_value.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/failure.hpp>

#include <cstdio>
#include <functional>

namespace holdfast {

template <class... Messages>
class actor_context;

/// What becomes of an actor that has crashed. The message that it crashed on is never retried.
enum class directive : unsigned char {
  resume,     ///< It keeps its state, and goes on with the next message.
  reset,      ///< Its children stop and its state starts anew. It keeps its mailbox.
  stop,       ///< It stops, with its children.
  escalate,   ///< Its parent decides. Until then it handles nothing.
  reset_all,  ///< `reset`, for it and its siblings.
  stop_all,   ///< `stop`, for it and its siblings.
};

inline std::string_view to_string(directive decision) noexcept {
  switch (decision) {
    case directive::resume: return "resume";
    case directive::reset: return "reset";
    case directive::stop: return "stop";
    case directive::escalate: return "escalate";
    case directive::reset_all: return "reset_all";
    case directive::stop_all: return "stop_all";
  }
  return "unknown";
}

enum class stop_mode : unsigned char {
  now,    ///< Waiting messages are dead letters, and a coroutine in a handler is asked to stop.
  drain,  ///< It handles the messages that it has accepted; then its children do.
};

/// `message` is empty if making the state failed. One that throws means `stop`.
using supervisor =
    std::function<directive(const any_value& message, const failure&, const actor_context<>&)>;

/// A reset beyond `limit` in the last `within` stops the actor instead.
struct restart_options {
  int limit = 10;
  time_span within = std::chrono::minutes(1);
  time_span delay = std::chrono::milliseconds(10);  ///< Doubling, with equal jitter.
  time_span max_delay = std::chrono::seconds(5);
};

struct actor_options {
  std::string name{};                 ///< Unique among its siblings, unless empty.
  std::size_t mailbox_size = 10'000;  ///< Messages that wait, not those being handled.
  supervisor on_crash{};              ///< If empty: `stop`, or `resume` for a stateless actor.

  /// Decides for a child that escalated, and is given that child's context. If it is empty or
  /// escalates, the crash counts as this actor's own.
  supervisor on_child_crash{};
  restart_options restarts{};

  /// Runs once, after the children's. `state` is empty if the actor has none at the time.
  std::function<void(const any_value& state, const actor_context<>&)> after_stop{};
  time_span shutdown_after = forever;  ///< It stops once it has been idle for this long.
  std::size_t max_concurrent = 64;     ///< The handlers of a stateless actor that may overlap.

  /// True handles every message that was accepted, even if its `ask` has ended or cannot be
  /// answered in time. A backlog can then last for as long as callers retry.
  bool handles_late_asks = false;
};

inline actor_options checked(actor_options given) {
  require_positive("actor_options.mailbox_size", given.mailbox_size);
  require_positive("actor_options.restarts.limit", given.restarts.limit);
  require_positive("actor_options.restarts.within", given.restarts.within);
  require_not_negative("actor_options.restarts.delay", given.restarts.delay);
  require_not_negative("actor_options.restarts.max_delay", given.restarts.max_delay);
  require_positive("actor_options.shutdown_after", given.shutdown_after);
  require_positive("actor_options.max_concurrent", given.max_concurrent);
  return given;
}

/// A message that no handler will see to its end.
struct dead_letter {
  std::string actor;  ///< Its path, as in "/bank/alice".
  any_value message;
  failure reason;
};

struct crash_report {
  std::string actor;
  any_value message;
  failure error;
  directive decision = directive::stop;
};

inline void print_crash(const crash_report& crash) {
  std::string line = "holdfast: actor " + crash.actor + " failed";
  if (crash.message) line.append(" on ").append(crash.message.type_name());
  line.append(" (").append(to_string(crash.decision)).append("): ").append(crash.error.message());
  std::replace_if(line.begin(), line.end(), [](unsigned char c) { return c < ' '; }, ' ');
  std::fprintf(stderr, "%s\n", line.c_str());
}

/// The two hooks run one at a time, on any thread. What they throw is ignored.
struct system_options {
  std::size_t threads = 0;  ///< If it has no executor. Zero is one for each core.
  std::function<void(const dead_letter&)> on_dead_letter{};
  std::function<void(const crash_report&)> on_crash_report = print_crash;
};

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
