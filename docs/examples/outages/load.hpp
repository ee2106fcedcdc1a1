// The load of every study: 1,000 clients, who each call every 2 s on average.
#pragma once

#include <random>

#include "timeline.hpp"

namespace outages {

/// Calls come at random, whatever became of the last: as people's do. Every run gets the same ones.
/// `call(client, done)` starts one, with `done` as its completion handler.
template <class Call>
void offer_load(testing::virtual_time& clock, timeline& seen, Call call) {
  constexpr int clients = 1000;
  std::mt19937_64 random(1);
  std::exponential_distribution<double> gap(clients / 2.0);
  // The load outlasts what is counted, or the last calls would meet an upstream at rest.
  for (; second_of(clock.now()) < run_seconds + 5; clock.advance(1s * gap(random))) {
    seen.calls.add(clock.now());
    const auto count = [&seen, &clock, began = clock.now()](const result<void>& outcome) {
      if (outcome) seen.add_success(began, clock.now());
    };
    call(random() % clients, asio::bind_executor(clock.get_executor(), count));
  }
  clock.run();
}

/// Within a quarter of `usual`, either way.
inline time_span around(time_span usual, const context& ctx) {
  return usual * (0.75 + ctx.random().fraction() / 2);
}

}  // namespace outages
