// The limits, the breaker, hedges and callbacks, on real threads.
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include "support/real.hpp"

BOOST_AUTO_TEST_SUITE(guards)

BOOST_AUTO_TEST_CASE(a_blocking_call_is_hedged_on_workers) {
  const pipeline<hedge> api{hedge_options{.delay = 1ms}};
  std::atomic<int> begun{0};
  std::atomic<int> ended{0};
  const result<int> outcome = api.run([&](const call_info& info) {
    ++begun;
    info.attempt() == 1 ? wait_for_stop(info.stop_token()) : wait_until([&] { return begun == 2; });
    ++ended;
    return info.attempt();
  });
  BOOST_TEST((outcome.value() == 2 && ended == 2));
}

BOOST_AUTO_TEST_CASE(an_owned_loser_is_left_behind_with_its_permit) {
  const bulkhead two({.max_concurrent = 2});
  const pipeline<hedge, bulkhead> api{hedge_options{.delay = 1ms}, two};
  const auto held = std::make_shared<gate>();
  const auto op = [](const std::shared_ptr<gate>& first,
                     const std::shared_ptr<std::atomic<int>>& begun) {
    const int number = ++*begun;
    if (number == 1) first->wait();
    return number;
  };
  BOOST_TEST(api.run(owned(op, held, std::make_shared<std::atomic<int>>(0))).value() == 2);
  BOOST_TEST(two.available() == 1U);
  held->open();
  BOOST_TEST((drain(1min) && two.available() == 2U));
}

BOOST_AUTO_TEST_CASE(a_callback_may_race_with_itself_and_the_deadline) {
  const pipeline<timeout> api{timeout_options{.after = 200us}};
  std::vector<std::jthread> sdk;
  const auto op = from_callback<int>([&](const reply<int>& done) {
    for (int n = 1; n <= 2; ++n) sdk.emplace_back(done, n);
  });
  for (int round = 0; round < 200; ++round) {
    const result<int> outcome = api.run(op);
    BOOST_TEST((outcome ? *outcome == 1 || *outcome == 2 : failed_with(outcome, errc::timeout)));
    sdk.clear();
  }
}

BOOST_AUTO_TEST_CASE(a_bucket_gives_out_exactly_its_tokens) {
  const pipeline<rate_limit> api{rate_limit_options{.calls = 1000, .per = 24h * 365}};
  std::atomic<int> allowed{0};
  on_threads(4, [&](int) {
    for (int n = 0; n < 500; ++n) allowed += api.run([] { return 1; }).value_or(0);
  });
  BOOST_TEST(allowed == 1000);
}

BOOST_AUTO_TEST_CASE(every_policy_at_once_keeps_its_limits_and_its_counts) {
  constexpr int rounds = 150;
  prometheus_metrics metrics;
  const auto budget = std::make_shared<retry_budget>(retry_budget_options{100, 2});
  const bulkhead three({.max_concurrent = 3, .max_queued = 2});
  const auto first_digit = [](std::string_view key) { return std::string(key.substr(0, 1)); };
  const pipeline<observe, total_timeout, cache<LruStore>, retry<>, hedge, circuit_breaker,
                 rate_limit, bulkhead, timeout, chaos>
      api{observe_options{metrics.observer("all")},
          total_timeout_options{20ms},
          cache_options{2ms, 5ms, 1ms, 0.5},
          retry_options{.delay = 100us, .budget = budget},
          hedge_options{200us, 2, budget},
          circuit_breaker_options{
              .min_calls = 5, .open_for = 1ms, .partition = first_digit, .max_partitions = 3},
          rate_limit_options{5, 1ms, 1ms, first_digit, 3},
          three,
          timeout_options{5ms},
          chaos_options{0.2, 0.2, 300us}};
  std::atomic<int> running{0};
  std::atomic<int> too_many{0};
  const auto op = [&](const std::stop_token&) {
    too_many += int{++running > 3};
    std::this_thread::sleep_for(200us);
    return running--;
  };
  asio::thread_pool pool(2);
  on_threads(6, [&](int who) {
    for (int n = 0; n < rounds; ++n) {
      const std::string key = std::to_string((n * 7 + who) % 10);
      std::stop_source stop;
      if (who % 2 == 0) {
        static_cast<void>(api.run(key, op));
        continue;
      }
      auto outcome =
          api.async_run(key, op, stop.get_token(), asio::bind_executor(pool, asio::use_future));
      if (n % 5 == 0) stop.request_stop();
      outcome.wait();
      if (n % 50 == 0) api.get<circuit_breaker>().reset();
      if (n % 50 == 0) metrics.render();
    }
  });
  pool.join();
  BOOST_TEST((too_many == 0 && three.available() == 3U && three.queued() == 0U));

  int counted = 0;
  std::istringstream lines(metrics.render());
  for (std::string line; std::getline(lines, line);) {
    if (line.find("_count{") != std::string::npos)
      counted += std::stoi(line.substr(line.rfind(' ')));
  }
  BOOST_TEST(
      (counted >= 6 * rounds - 3 * rounds / 5 && counted <= 6 * rounds));  // A stop may come first.
}

BOOST_AUTO_TEST_SUITE_END()
