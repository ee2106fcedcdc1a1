// Calls that arrive at random on virtual time, whatever became of the last, and what came of them.
#pragma once

#include "policy_rig.hpp"

struct load_tally {
  double success_rate() const { return static_cast<double>(latencies.size()) / calls; }

  time_span percentile(double part) {
    std::ranges::sort(latencies);
    return latencies.at(static_cast<std::size_t>(part * static_cast<double>(latencies.size())));
  }

  int calls = 0;
  std::vector<time_span> latencies;  ///< Of the successes.
};

struct load_rig : policy_rig {
  /// The tally is of the calls that end within `span`. The others run on.
  load_tally drive(
      const any_pipeline<int>& api, const int_task& op, time_span span, time_span gap,
      const std::function<call_options()>& options = [] { return call_options(); }) {
    const time_point end = clock.now() + span;
    for (tally = {}; clock.now() < end; clock.advance(gap * -std::log(1 - random.fraction()))) {
      const std::function<void(result<int>)> count =
          [this, began = clock.now()](const result<int>& outcome) {
            ++tally.calls;
            if (outcome) tally.latencies.emplace_back(clock.now() - began);
          };
      api.async_run(op, options(), asio::bind_executor(clock.get_executor(), count));
    }
    return tally;
  }

  ~load_rig() { clock.run(); }

  random_source random{7};
  load_tally tally;
  int in_flight = 0;
};
