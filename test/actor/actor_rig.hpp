// What the actor tests share: a system on virtual time, and an actor that does as it is told.
#pragma once

#include <holdfast/actor.hpp>

#include "support/real.hpp"

using strings = std::vector<std::string>;
inline const auto each_one = boost::test_tools::per_element();

/// Adds `amount` after `pause`, or throws if that is negative; and replies with the count.
struct add {
  int amount = 1;
  time_span pause{};
  reply<int> to{};
};

using counter = actor_ref<add>;
using counter_start = std::function<task<int>(const actor_context<add>&)>;

struct ask_to_add {
  add operator()(reply<int> to) const { return {amount, pause, std::move(to)}; }

  int amount = 0;
  time_span pause{};
};

inline task<int> handle_add(int count, const add& message) {
  if (message.pause > 0ms) co_await sleep_for(message.pause);
  if (message.amount < 0) throw std::range_error("negative");
  message.to(count + message.amount);
  co_return count + message.amount;
}

inline task<int> from_zero(const actor_context<add>&) { co_return 0; }

inline supervisor always(directive decision) {
  return [decision](const auto&...) { return decision; };
}

inline bool mentions(const failure& error, std::string_view words) {
  BOOST_TEST_INFO(error);
  return error.message().find(words) != std::string::npos;
}

struct actor_rig : rig {
  /// Its `after_stop` is logged.
  counter spawn_counter(const actor_parent& parent, actor_options options = {},
                        counter_start start = from_zero) {
    options.after_stop = [this](const any_value& state, const actor_context<>& ctx) {
      stopped.push_back(ctx.name() + '=' + (state ? std::to_string(*state.as<int>()) : "none"));
    };
    return spawn<add>(parent, std::move(start), handle_add, std::move(options));
  }

  static result<int> count_of(const counter& actor, int more = 0) {
    return query(actor, ask_to_add{more}, 1h);
  }

  caller& start_query(const counter& actor, ask_to_add make, time_span limit = 1h) {
    caller& started = callers.emplace_back();
    async_query(actor, make, limit, into(started));
    clock.advance(0ms);
    return started;
  }

  system_options logging() {
    return {.on_dead_letter =
                [this](const dead_letter& letter) {
                  const add* const message = letter.message.as<add>();
                  dead.push_back(letter.actor + ' ' +
                                 (message != nullptr ? std::to_string(message->amount) : "other"));
                },
            .on_crash_report =
                [this](const crash_report& crash) {
                  crashes.push_back(crash.actor + ' ' + std::string(to_string(crash.decision)));
                  last_crash = crash.error;
                }};
  }

  strings stopped;
  strings dead;
  strings crashes;
  failure last_crash;
  actor_system actors{clock.env(), logging()};
};
