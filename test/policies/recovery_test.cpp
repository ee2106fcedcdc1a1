// Shared runs and lines, under steady arrivals.
#include <numeric>

#include "steady_rig.hpp"
#include "support/local_fleet.hpp"

namespace {

struct recovery_rig : steady_rig {
  /// Attempts that begin before `end` hang, and later ones take 50 ms.
  int_task hanging_until(time_span end) {
    return [this, end](const call_info&) {
      return attempt_taking(clock.elapsed() < end ? forever : time_span(50ms), 1);
    };
  }

  /// Successes in the fourth and fifth second of so many calls a second, which take 50 ms.
  template <class Pipeline>
  std::ptrdiff_t served_at(int per_second, const Pipeline& api, time_span hangs_up_after = {}) {
    const time_span gap = 1'000'000us / per_second;
    const time_span began = clock.elapsed();
    keep_arriving(gap, 5s, [&](int) {
      start(api, "k", usual);
      if (hangs_up_after != 0s) hang_up(static_cast<std::size_t>(hangs_up_after / gap));
    });
    const std::ptrdiff_t served = successes(began + 3s, began + 5s);
    clock.run();
    callers.clear();
    return served;
  }

  static rate_limit_options hundred_a_second(bool has_fleet) {
    rate_limit_options options{1, 10ms, forever};
    if (has_fleet) options.fleet = std::make_shared<local_fleet>();
    return options;
  }

  const int_task usual = taking(50ms, 1);
  const total_timeout_options half_a_second{500ms};
  const bulkhead_options five_and_a_queue{5, 1000};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(recovery, recovery_rig)

BOOST_AUTO_TEST_CASE(a_key_recovers_from_a_run_that_hangs) {
  const auto failures_through = [&](const auto& api) {
    const int_task op = hanging_until(clock.elapsed() + 1ms);
    callers.clear();
    keep_arriving(10ms, 5s, [&](int) { start(api, "k", op); });
    clock.run();
    return std::ranges::count_if(callers, [](const caller& each) { return !*each.outcome; });
  };
  const total_timeout_options second{1s};
  BOOST_TEST(failures_through(pipeline<total_timeout, dedupe>{second, clock.env()}) == 6);
  BOOST_TEST(failures_through(pipeline<total_timeout, cache<LruStore>>{second, cache_options{1ms},
                                                                       clock.env()}) == 6);
}

BOOST_AUTO_TEST_CASE(so_it_does_when_callers_hang_up_and_have_no_deadline) {
  const pipeline<dedupe> api{clock.env()};
  const int_task op = hanging_until(1ms);
  keep_arriving(10ms, 3s, [&](int) {
    start(api, "k", op);
    hang_up(100);
  });
  clock.run();
  BOOST_TEST(successes(0s, 1h) >= 294);
}

BOOST_AUTO_TEST_CASE(the_heir_is_the_joiner_with_the_most_time) {
  const pipeline<total_timeout, dedupe> api{total_timeout_options{100ms}, clock.env()};
  start(api, "k", taking(1h, 0));
  const caller& patient = start(api.with(total_timeout_options{1s}), "k", taking(20ms, 1));
  clock.advance(90ms);
  const caller& newest = start(api, "k", never_called);
  clock.run();
  BOOST_TEST((patient.value() == 1 && newest.value() == 1));
}

BOOST_AUTO_TEST_CASE(the_five_policies_recover_from_a_long_outage) {
  const five_policies api = five(12s, 5s);
  const int_task op = hanging_until(13s);
  keep_arriving(50ms, 30s, [&](int) { start(api, "k", op); });
  clock.run();
  const auto since_the_end = callers.begin() + 13s / 50ms;
  BOOST_TEST(std::count_if(since_the_end, callers.end(),
                           [](const caller& each) { return !*each.outcome; }) == 0);
}

BOOST_AUTO_TEST_CASE(a_bulkhead_keeps_its_capacity_beyond_it) {
  const pipeline<total_timeout, bulkhead> timed{half_a_second, five_and_a_queue, clock.env()};
  const pipeline<bulkhead> untimed{five_and_a_queue, clock.env()};
  for (const int per_second : {200, 1000}) {
    BOOST_TEST(served_at(per_second, timed) >= 180);
    BOOST_TEST(served_at(per_second, untimed, 500ms) >= 180);
  }
}

BOOST_AUTO_TEST_CASE(so_does_a_rate_limit_alone_or_in_a_fleet) {
  for (const bool has_fleet : {false, true}) {
    const pipeline<total_timeout, rate_limit> timed{half_a_second, hundred_a_second(has_fleet),
                                                    clock.env()};
    const pipeline<rate_limit> untimed{hundred_a_second(has_fleet), clock.env()};
    for (const int per_second : {200, 1000}) {
      BOOST_TEST(served_at(per_second, timed) >= 180);
      BOOST_TEST(served_at(per_second, untimed, 500ms) >= 180);
    }
  }
}

BOOST_AUTO_TEST_CASE(so_does_one_whose_callers_have_less_than_an_interval_to_spare) {
  const pipeline<total_timeout, rate_limit> api{total_timeout_options{300ms},
                                                rate_limit_options{1, 100ms, forever}, clock.env()};
  const int_task slow = taking(200ms, 1);
  keep_arriving(49ms, 10s, [&](int) { start(api, "k", slow); });
  BOOST_TEST(successes(4s, 9s) >= 45);
}

BOOST_AUTO_TEST_CASE(so_does_a_fleet_whose_processes_each_have_one_call_at_a_time) {
  const rate_limit_options shared = hundred_a_second(true);
  std::vector<pipeline<total_timeout, rate_limit>> processes;
  processes.reserve(101);
  for (int n = 0; n < 101; ++n) processes.emplace_back(half_a_second, shared, clock.env());
  keep_arriving(5ms, 5s, [&](int n) { start(processes.at(n % 101), "k", usual); });
  BOOST_TEST(successes(3s, 5s) >= 180);
}

BOOST_AUTO_TEST_CASE(while_a_fleet_is_down_its_processes_together_keep_to_its_rate) {
  for (const bool counts_tokens : {true, false}) {
    const auto fleet = std::make_shared<local_fleet>();
    fleet->counts_tokens = counts_tokens;
    const rate_limit_options shared{.calls = 50, .fleet = fleet};
    std::vector<pipeline<rate_limit>> processes;
    processes.reserve(5);
    for (int n = 0; n < 5; ++n) processes.emplace_back(shared, clock.env());
    random_source random(3);
    std::array<int, 5> allowed{};
    const auto arrive = [&](int) {
      const std::size_t who = random() % 2 == 0 ? 0 : 1 + random() % 4;
      allowed.at(who) += int{processes.at(who).run(at_once).ok()};
    };
    keep_arriving(3ms, 10s, arrive);
    fleet->is_down = true;
    allowed = {};
    keep_arriving(3ms, 10s, arrive);
    const int total = std::accumulate(allowed.begin(), allowed.end(), 0);
    BOOST_TEST((total >= 430 && total <= 550), total);
    BOOST_TEST((allowed[0] > 200 && std::ranges::min(allowed) > 30), allowed[0]);
  }
}

BOOST_AUTO_TEST_CASE(a_process_that_had_the_fleet_to_itself_keeps_the_whole_rate) {
  const auto fleet = std::make_shared<local_fleet>();
  const pipeline<rate_limit> api{rate_limit_options{.calls = 100, .fleet = fleet}, clock.env()};
  keep_arriving(200ms, 10s, [&](int) { BOOST_TEST(api.run(at_once).ok()); });
  fleet->is_down = true;
  keep_arriving(10ms, 3s, [&](int) { BOOST_TEST(api.run(at_once).ok()); });
}

BOOST_AUTO_TEST_CASE(hedges_take_no_capacity_from_first_attempts) {
  const pipeline<hedge, bulkhead> permits{hedge_options{60ms}, five_and_a_queue, clock.env()};
  BOOST_TEST(served_at(200, permits) >= 180);
  const pipeline<hedge, rate_limit> tokens{hedge_options{60ms}, hundred_a_second(false),
                                           clock.env()};
  BOOST_TEST(served_at(200, tokens) >= 180);
}

BOOST_AUTO_TEST_CASE(order_holds_while_the_queue_keeps_up_and_comes_back_after_it_has_not) {
  const pipeline<total_timeout, bulkhead> api{half_a_second, five_and_a_queue, clock.env()};
  for (int round = 0; round < 2; ++round) {
    keep_arriving(2ms, 100ms, [&](int n) {
      start(api, "k", usual);
      if (n == 30) cancel(callers[7]);  // One that had waited, and is running.
    });
    clock.run();
    callers.erase(callers.begin() + 7);
    BOOST_TEST(successes(0s, 1h) == 49);
    BOOST_TEST(std::ranges::is_sorted(callers, {}, &caller::ended_at_ms));
    BOOST_TEST(served_at(400, api) >= 180);
  }
}

BOOST_AUTO_TEST_CASE(a_call_with_no_deadline_is_not_passed_over_for_ever) {
  const pipeline<bulkhead> api{five_and_a_queue, clock.env()};
  caller stays;
  keep_arriving(5ms, 5s, [&](int n) {
    if (n == 400) api.async_run(usual, into(stays));
    start(api, "k", usual);
    hang_up(100);
  });
  BOOST_TEST((stays.outcome && stays.outcome->ok() && stays.ended_at_ms < 3000));
}

BOOST_AUTO_TEST_CASE(a_token_that_is_given_back_is_used_at_once) {
  const pipeline<rate_limit> api{rate_limit_options{1, 10ms, 1s}, clock.env()};
  api.run(at_once).value();
  asio::io_context slow_loop;
  std::stop_source hangs_up;
  api.async_run(at_once, hangs_up.get_token(),
                asio::bind_executor(slow_loop, [](result<int> got) { BOOST_TEST(!got.ok()); }));
  slow_loop.poll();
  clock.advance(10ms);

  // The first waiter is given the token that is due, and leaves before its loop lets it use that.
  const time_point came = clock.now();
  time_point served;
  api.async_run(at_once, asio::bind_executor(clock.get_executor(), [&](result<int> got) {
                  if (got) served = clock.now();
                }));
  clock.advance(0ms);
  hangs_up.request_stop();
  slow_loop.restart();
  slow_loop.poll();
  clock.run();
  BOOST_TEST((served == came));
}

BOOST_AUTO_TEST_CASE(late_timers_cost_no_rate_and_max_wait_holds) {
  for (const time_span interval : {time_span(10ms), time_span(100us)}) {
    asio::io_context io;
    const pipeline<rate_limit> api{rate_limit_options{1, interval, 100 * interval}, clock.env()};
    time_span longest;
    int served = 0;
    const auto arrive = [&] {
      api.async_run(at_once, asio::bind_executor(io, [&, began = clock.now()](result<int> got) {
                      longest = std::max<time_span>(longest, clock.now() - began);
                      served += int{got.ok()};
                    }));
    };
    const time_span span = 900 * interval;
    keep_arriving(3ms, span, [&](int) {
      for (int n = 0; n <= 6ms / interval; ++n) arrive();
      io.restart();
      io.poll();
    });
    BOOST_TEST(std::abs(served - int((span - 3ms) / interval)) <= 1);
    BOOST_TEST(in_ms(longest) <= in_ms(100 * interval + 3ms));
    clock.run(io);
  }
}

BOOST_AUTO_TEST_CASE(nor_do_they_for_one_caller_who_comes_straight_back) {
  asio::io_context io;
  const pipeline<rate_limit> api{rate_limit_options{1, 100us, 1s}, clock.env()};
  const auto one_by_one = [&]() -> task<void> {
    while (clock.elapsed() < 300ms) (co_await api.as_task(at_once)).value();
  };
  async_wait(one_by_one(), asio::bind_executor(io, asio::detached));
  keep_arriving(3ms, 300ms, [&](int) { io.poll(); });
  BOOST_TEST(calls == 2971);  // One at once, and thirty in each of the 99 gaps.
  clock.run(io);
}

BOOST_AUTO_TEST_CASE(a_loop_that_has_stalled_does_not_make_up_for_it_in_a_burst) {
  asio::io_context io;
  const pipeline<rate_limit> api{rate_limit_options{1, 100ms, forever}, clock.env()};
  for (int n = 0; n < 200; ++n) api.async_run(at_once, asio::bind_executor(io, asio::detached));
  io.poll();
  clock.advance(10s);
  io.poll();
  BOOST_TEST(calls == 4);  // The first, the one that was due, and 250 ms' worth.
  clock.run(io);
}

BOOST_AUTO_TEST_CASE(a_rate_limit_inside_a_bulkhead_keeps_its_rate_after_a_stall) {
  const pipeline<bulkhead, rate_limit> api{five_and_a_queue, rate_limit_options{1, 100ms, forever},
                                           clock.env()};
  std::map<std::int64_t, int> in_second;
  const int_task op = [&](const call_info&) {
    ++in_second[clock.elapsed() / 1s];
    return attempt_taking(std::max<time_span>(10s - clock.elapsed(), 1ms), 1);
  };
  keep_arriving(100ms, 15s, [&](int) { start(api, "k", op); });
  clock.run();
  BOOST_TEST(successes(0s, 1h) == 150);
  for (const auto& [second, requests] : in_second) BOOST_TEST(requests <= 10);
}

BOOST_AUTO_TEST_SUITE_END()
