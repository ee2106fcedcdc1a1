// Five replicas, of which one is slow and one dead for a while, under round robin and `balance`.
#pragma once

#include "load.hpp"
#include "study.hpp"

namespace outages {

inline constexpr period replica_fault{10, 20};
inline const std::vector<std::string> addresses{"dead", "a", "slow", "b", "c"};
inline const retry_options second_attempt{.attempts = 2, .delay = 0ms};
inline const timeout_options attempt_limit{.after = 500ms};

/// A replica takes about 20 ms. In the fault one takes ten times that, and one refuses in 1 ms.
inline task<result<void>> ask_replica(std::string address, timeline& seen) {
  const context& ctx = co_await current_context();
  seen.requests.add(ctx.now());
  if (address == "slow") seen.to_slow_replica.add(ctx.now());
  if (address == "dead") seen.to_dead_replica.add(ctx.now());

  const bool is_fault = seen.fault.holds(second_of(ctx.now()));
  if (is_fault && address == "dead") {
    co_await sleep_for(1ms);
    co_return failure(errc::operation_failed);
  }
  co_await sleep_for(around(is_fault && address == "slow" ? 200ms : 20ms, ctx));
  co_return result<void>::success();
}

/// A retry goes to the call's next replica. With one counter for all attempts it could meet the
/// dead one again, and the baseline would fail calls for no good reason.
inline timeline by_round_robin() {
  timeline seen{"round robin", replica_fault};
  testing::virtual_time clock;
  const pipeline<retry<>, timeout> api{second_attempt, attempt_limit, clock.env()};
  std::size_t turn = 0;
  offer_load(clock, seen, [&](std::size_t, auto done) {
    const auto ask = [&seen, first = turn++](const call_info& info) {
      const std::size_t index = first + static_cast<std::size_t>(info.attempt());
      return ask_replica(addresses[index % addresses.size()], seen);
    };
    api.async_run(ask, done);
  });
  return seen;
}

inline timeline by_balance() {
  timeline seen{"balance", replica_fault};
  testing::virtual_time clock;
  const pipeline<retry<>, balance, timeout> api{
      second_attempt, balance_options{.replicas = addresses}, attempt_limit, clock.env()};
  const auto ask = [&seen](const call_info& info) {
    return ask_replica(info.get<replica>()->address, seen);
  };
  offer_load(clock, seen, [&](std::size_t, auto done) { api.async_run(ask, done); });
  return seen;
}

inline column share_column(std::string title, counter timeline::* replica) {
  return {std::move(title), 9, [=](const timeline& run) {
            return figure(100 * (run.*replica).in(run.fault) / run.requests.in(run.fault), 1, "%");
          }};
}

inline study bad_replica() {
  const auto failures = [](const timeline& run) {
    return figure(run.calls.in(whole_run)-run.successes.in(whole_run), 0);
  };
  const auto to_both = [](const timeline& run, period span) {
    return 100 * (run.to_slow_replica.in(span) + run.to_dead_replica.in(span)) /
           run.requests.in(span);
  };
  const auto time_to_return = [=](const timeline& run) {
    // Their due is 40%, from which one second's count strays by a few points.
    return time_after(run.fault, [&](period second) { return to_both(run, second) >= 32; });
  };
  return {
      .title = "A slow and a dead replica, of five",
      .runs = {by_round_robin(), by_balance()},
      .columns = {{"failures", 12, failures},
                  share_column("to slow", &timeline::to_slow_replica),
                  share_column("to dead", &timeline::to_dead_replica),
                  latency_column(50, replica_fault),
                  latency_column(99, replica_fault),
                  {"to return", 11, time_to_return}},
      .panels = {panel{"Attempts that go to those two, %", 50, 10, to_both}, tail_panel(300, 100)}};
}

}  // namespace outages
