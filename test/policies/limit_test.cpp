#include <random>

#include "policy_rig.hpp"

BOOST_FIXTURE_TEST_SUITE(limits, policy_rig)

BOOST_AUTO_TEST_CASE(a_bulkhead_serves_its_queue_in_order_and_refuses_the_rest) {
  const pipeline<bulkhead> api{bulkhead_options{.max_concurrent = 2, .max_queued = 3}, clock.env()};
  for (int n = 0; n < 6; ++n) start(api, "k", taking(10ms, n));
  BOOST_TEST(api.get<bulkhead>().queued() == 3U);
  BOOST_TEST(callers[5].failed_with(errc::bulkhead_full));
  clock.run();
  const std::array<double, 6> ends{10, 10, 20, 20, 30, 0};
  for (std::size_t n = 0; n < ends.size(); ++n) BOOST_TEST(callers[n].ended_at_ms == ends.at(n));
}

BOOST_AUTO_TEST_CASE(a_permit_comes_back_after_a_stop_in_the_queue_at_the_grant_or_while_running) {
  const bulkhead one({.max_concurrent = 1, .max_queued = 1});
  const pipeline<bulkhead> api{one, clock.env()};
  for (const auto stop_at : {5ms, 10ms, 15ms}) {
    caller* second = nullptr;
    const int_task first = [&](const call_info&) -> task<int> {
      co_await sleep_for(10ms);
      co_return 1;
    };
    api.async_run(first, asio::bind_executor(clock.get_executor(), [&](const result<int>&) {
                    if (stop_at == 10ms) second->stop.request_stop();
                  }));
    second = &start(api, "k", taking(10ms, 2));
    clock.advance(stop_at);
    cancel(*second);
    clock.run();
    BOOST_TEST(second->failed_with(errc::cancelled));
    BOOST_TEST((one.available() == 1U && one.queued() == 0U));
  }
}

BOOST_AUTO_TEST_CASE(work_that_was_left_behind_keeps_its_permit_even_after_the_pipeline) {
  const auto stubborn = owned([]() -> task<int> {
    co_await shielded(sleep_for(1s));
    co_return 1;
  });
  std::optional<pipeline<bulkhead, timeout>> api(std::in_place, bulkhead_options{1},
                                                 timeout_options{10ms}, clock.env());
  for (int round = 0; round < 2; ++round) {
    caller& late = callers.emplace_back();
    api->async_run(stubborn, into(late));
    clock.advance(10ms);
    BOOST_TEST(late.failed_with(errc::timeout));
    BOOST_TEST(start(*api, "k", never_called).failed_with(errc::bulkhead_full));
    if (round == 1) api.reset();
    clock.advance(990ms);
  }
  BOOST_TEST(drain(0s));
}

BOOST_AUTO_TEST_CASE(a_busy_partition_is_never_forgotten_and_newcomers_past_the_limit_are_refused) {
  const bulkhead by_host({.max_concurrent = 1, .partition = host_of, .max_partitions = 2});
  const pipeline<bulkhead> api{by_host, clock.env()};
  for (const char* key : {"a/1", "b/1"}) BOOST_TEST(!start(api, key, taking(1s, 1)).outcome);
  for (const char* key : {"a/2", "b/2"})
    BOOST_TEST(start(api, key, at_once).failed_with(errc::bulkhead_full));
  const failure refusal = start(api, "c/1", at_once).outcome.value().error();
  BOOST_TEST((refusal.code() == errc::too_many_partitions && is_rejection(refusal)));
  BOOST_TEST(refusal.message().find("max_partitions") != std::string::npos);
  clock.run();
  for (const char* key : {"c/1", "d/1"}) BOOST_TEST(!start(api, key, taking(1s, 1)).outcome);
  BOOST_TEST((by_host.available("d") == 0U && by_host.available("a") == 1U));
}

BOOST_AUTO_TEST_CASE(a_bucket_starts_full_fills_evenly_and_holds_no_more) {
  const pipeline<rate_limit> api{rate_limit_options{.calls = 4, .per = 1s}, clock.env()};
  const auto burst = [&] {
    const int before = calls;
    while (call(api, at_once)) {
    }
    return calls - before;
  };
  BOOST_TEST(burst() == 4);
  clock.advance(100ms);
  const result<int> refused = call(api, never_called);
  BOOST_TEST((failed_with(refused, errc::rate_limited) && refused.error().retry_after() == 150ms));
  clock.advance(400ms);
  BOOST_TEST(burst() == 2);
  clock.advance(1h);
  BOOST_TEST(burst() == 4);
}

BOOST_AUTO_TEST_CASE(waiters_go_in_order_and_one_that_is_stopped_spends_nothing) {
  const pipeline<rate_limit> api{rate_limit_options{1, 100ms, 300ms}, clock.env()};
  for (int n = 0; n < 5; ++n) start(api, "k", at_once);
  BOOST_TEST(in_ms(callers[4].outcome->error().retry_after()) == 400);
  clock.advance(50ms);
  cancel(callers[1]);
  clock.run();
  const std::array<double, 5> ends{0, 50, 100, 200, 0};
  for (std::size_t n = 0; n < ends.size(); ++n) BOOST_TEST(callers[n].ended_at_ms == ends.at(n));
}

BOOST_AUTO_TEST_CASE(a_wait_beyond_the_deadline_is_refused_at_once_and_retry_sleeps_through_one) {
  const rate_limit slow({.calls = 1, .per = 1s, .max_wait = forever});
  const pipeline<total_timeout, rate_limit> hurried{total_timeout_options{1s}, slow, clock.env()};
  BOOST_TEST(call(hurried, at_once).ok());
  BOOST_TEST(start(hurried, "k", never_called).failed_with(errc::rate_limited));

  const pipeline<steady_retry, rate_limit> retrying{retry_options{2, 1ms}, rate_limit_options{1},
                                                    clock.env()};
  for (int n = 0; n < 2; ++n) BOOST_TEST(call(retrying, at_once).ok());
  BOOST_TEST(now_ms() == 1000);
}

BOOST_AUTO_TEST_CASE(no_stretch_of_time_sees_more_than_the_bucket_allows) {
  const pipeline<rate_limit> api{rate_limit_options{5, 1s, 700ms, host_of, 2}, clock.env()};
  std::vector<double> starts;
  const int_task noting = [&](const call_info&) -> task<int> {
    starts.push_back(now_ms());
    co_return 0;
  };
  std::mt19937 random(1);
  for (int n = 0; n < 500; ++n) {
    start(api, "a/" + std::to_string(n), noting);
    if (random() % 4 == 0)
      cancel(callers[callers.size() - 1 - random() % std::min<std::size_t>(5, callers.size())]);
    start(api, std::to_string(n), at_once);  // Other partitions must not push its debt out.
    clock.advance(random() % 50 == 0 ? 2s : 1ms * (random() % 100));
  }
  BOOST_TEST(starts.size() > 100U);
  double most_over = -1;
  for (std::size_t first = 0; first < starts.size(); ++first) {
    for (std::size_t last = first; last < starts.size(); ++last) {
      most_over =
          std::max(most_over, double(last - first + 1) - 5 - (starts[last] - starts[first]) / 200);
    }
  }
  BOOST_TEST(most_over == 0);
}

BOOST_AUTO_TEST_CASE(bad_options_are_named) {
  BOOST_TEST(refuses([] { bulkhead({.max_concurrent = 0}); }, "max_concurrent"));
  BOOST_TEST(refuses([] { bulkhead({1, -1}); }, "max_queued"));
  BOOST_TEST(refuses([] { rate_limit({.calls = 0}); }, "calls"));
  BOOST_TEST(refuses([] { rate_limit({1, forever}); }, "per"));
  BOOST_TEST(refuses([] { rate_limit({1000, 1ns}); }, "per must be from 1us"));
  BOOST_TEST(refuses([] { rate_limit({1, 1s, -1s}); }, "max_wait"));
  BOOST_TEST(refuses([] { rate_limit({.calls = 1, .calls_without_fleet = 1}); }, "needs a fleet"));
}

BOOST_AUTO_TEST_CASE(each_of_many_tenants_has_its_own_tokens_and_idle_ones_are_forgotten) {
  const pipeline<rate_limit> api{rate_limit_options{.calls = 1, .per = 1h, .partition = host_of},
                                 clock.env()};
  const auto allowed = [&](const std::string& prefix, time_span gap) {
    int count = 0;
    for (int n = 0; n < 15'000; ++n, clock.advance(gap))
      count += api.run(prefix + std::to_string(n), at_once) ? 1 : 0;
    return count;
  };
  BOOST_TEST(allowed("a", 0s) == 15'000);
  BOOST_TEST(allowed("a", 0s) == 0);
  BOOST_TEST(allowed("b", 1h) == 15'000);
  int kept = 0;
  api.read_gauges([&](const gauge& each) {
    kept += each.name == "rate_limit_tokens" && each.partition ? 1 : 0;
  });
  BOOST_TEST(kept == 10'000);
}

BOOST_AUTO_TEST_SUITE_END()
