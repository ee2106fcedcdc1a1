// The options by which hedge, circuit_breaker and retry follow the upstream.
#include <holdfast/batch.hpp>

#include <set>

#include "open_load.hpp"

BOOST_FIXTURE_TEST_SUITE(following_options, load_rig)

BOOST_AUTO_TEST_CASE(a_quantile_cuts_the_tail_cheaply_and_a_slowdown_does_not_double_the_load) {
  for (const double spread : {0.0, 1.0}) {
    const pipeline<hedge> api{hedge_options{.delay = 1h, .quantile = 0.95}, clock.env()};
    time_span usual = 10ms;
    const int_task op = [&](const call_info&) {
      return attempt_taking(
          random() % 50 == 0 ? time_span(2s) : time_span(usual * (1 + spread * random.fraction())),
          1);
    };
    drive(api, op, 3s, 10ms);
    clock.run();
    calls = 0;
    load_tally seen = drive(api, op, 30s, 10ms);
    BOOST_TEST(in_ms(seen.percentile(0.99)) < 200);
    BOOST_TEST(calls <= 1.08 * seen.calls);

    calls = 0;
    usual = 100ms;
    const int started = drive(api, op, 5s, 10ms).calls;
    BOOST_TEST(calls <= 1.13 * started);
    clock.run();
    double delay = 0;
    api.read_gauges([&](const gauge& each) { delay = each.value; });
    BOOST_TEST((delay > 0.1 && delay < 0.22));
  }
}

BOOST_AUTO_TEST_CASE(the_delay_serves_until_enough_attempts_are_known) {
  const pipeline<hedge> api{hedge_options{.delay = 50ms, .quantile = 0.95}, clock.env()};
  for (int n = 0; n < 20; ++n) std::ignore = call(api, taking(1ms, 1));
  BOOST_TEST(*call(api, scripted({1s, 1ms})) == 2);
  BOOST_TEST(now_ms() == 20 + 51);
}

BOOST_AUTO_TEST_CASE(a_chosen_failure_starts_the_next_hedge_at_once) {
  const auto is_passing = [](const failure& error) { return error.message() != "failure 3"; };
  const pipeline<hedge> api{
      hedge_options{.delay = 100ms, .max_hedges = 3, .hedge_on_failure = is_passing}, clock.env()};
  BOOST_TEST(*call(api, scripted({-10ms, 500ms, 10ms})) == 3);
  BOOST_TEST(now_ms() == 10 + 100 + 10);
  BOOST_TEST(call(api, failing()).error().message() == "failure 3");
  const int_task always = [](const call_info&) -> task<int> { throw std::runtime_error("down"); };
  BOOST_TEST(call(api, always).attempts() == 4);
  BOOST_TEST(now_ms() == 120);
}

BOOST_AUTO_TEST_CASE(slow_calls_open_a_breaker_and_a_slow_probe_keeps_it_open) {
  const circuit_breaker breaker(
      {.min_calls = 10, .slow_call_threshold = 100ms, .slow_call_ratio = 0.6});
  const pipeline<circuit_breaker> api{breaker, clock.env()};
  for (int n = 0; n < 20; ++n) std::ignore = call(api, taking(99ms, 1));
  for (int n = 0; n < 30; ++n) BOOST_TEST(call(api, taking(100ms, 1)).ok());
  BOOST_TEST(breaker.state() == circuit_state::open);
  clock.advance(5s);
  BOOST_TEST(call(api, taking(200ms, 1)).ok());
  BOOST_TEST(breaker.state() == circuit_state::open);
  clock.advance(5s);
  std::ignore = call(api, at_once);
  BOOST_TEST(breaker.state() == circuit_state::closed);
}

BOOST_AUTO_TEST_CASE(all_of_several_probes_must_succeed) {
  const circuit_breaker breaker({.min_calls = 1, .probes = 3});
  const pipeline<circuit_breaker> api{breaker, clock.env()};
  std::ignore = call(api, failing());
  clock.advance(5s);
  for (int n = 0; n < 2; ++n) BOOST_TEST(call(api, at_once).ok());
  BOOST_TEST(breaker.state() == circuit_state::half_open);
  std::ignore = call(api, failing());
  BOOST_TEST(failed_with(call(api, at_once), errc::circuit_open));

  clock.advance(5s);
  caller& cancelled = start(api, "k", taking(1s, 1));
  for (int n = 0; n < 2; ++n) start(api, "k", taking(1s, 1));
  BOOST_TEST(start(api, "k", at_once).failed_with(errc::circuit_open));
  cancel(cancelled);
  start(api, "k", taking(1s, 1));
  BOOST_TEST(start(api, "k", at_once).failed_with(errc::circuit_open));
  clock.run();
  BOOST_TEST(breaker.state() == circuit_state::closed);
}

BOOST_AUTO_TEST_CASE(the_open_time_grows_with_jitter_and_starts_afresh) {
  const pipeline<circuit_breaker> api{
      circuit_breaker_options{.min_calls = 1, .open_for = 1s, .max_open_for = 8s}, clock.env()};
  for (int outage = 0; outage < 2; ++outage) {
    std::set<double> waits;
    for (const double most : {1000, 2000, 4000, 8000, 8000, 8000}) {
      std::ignore = call(api, failing());
      const time_span wait = call(api, at_once).error().retry_after();
      BOOST_TEST((in_ms(wait) <= most && in_ms(wait) >= std::max(1000.0, 0.75 * most)));
      waits.insert(in_ms(wait));
      clock.advance(wait);
    }
    BOOST_TEST(waits.size() == 6U);
    BOOST_TEST(call(api, at_once).ok());
  }
}

BOOST_AUTO_TEST_CASE(a_healthy_failure_counts_as_a_success) {
  const auto not_found = [](const failure& error) { return error.code() == errc::not_found; };
  const circuit_breaker breaker({.min_calls = 5, .is_healthy = not_found});
  const pipeline<circuit_breaker> api{breaker, clock.env()};
  const int_task missing = [](const call_info&) -> task<int> { failure(errc::not_found).raise(); };
  for (int n = 1; n <= 1000; ++n) std::ignore = call(api, n % 100 == 0 ? failing() : missing);
  BOOST_TEST(breaker.state() == circuit_state::closed);
  clock.advance(1min);
  for (int n = 0; n < 5; ++n) std::ignore = call(api, failing());
  BOOST_TEST(breaker.state() == circuit_state::open);
  clock.advance(5s);
  std::ignore = call(api, missing);
  BOOST_TEST(breaker.state() == circuit_state::closed);
}

BOOST_AUTO_TEST_CASE(a_value_that_is_not_ready_is_retried_and_never_cached) {
  const pipeline<cache<LruStore>, retry<>, retry_on<int>> api{
      cache_options{.ttl = 1h},
      retry_on_options<int>{.when = [](int progress) { return progress < 5; }}, clock.env()};
  const result<int> pending = call(api, at_once);
  BOOST_TEST(failed_with(pending, errc::not_ready));
  BOOST_TEST((*pending.error().as<int>() == 3 && pending.error().message() == "not ready"));
  const result<int> done = call(api, at_once);
  BOOST_TEST((*done == 5 && done.attempts() == 2));
}

BOOST_AUTO_TEST_CASE(polling_spends_no_budget) {
  const auto budget = std::make_shared<retry_budget>();
  const pipeline<retry<>, retry_on<int>> api{
      retry_options{.budget = budget}, retry_on_options<int>{[](int n) { return n % 3 != 0; }},
      clock.env()};
  for (int n = 0; n < 20; ++n) BOOST_TEST(call(api, at_once).ok());
}

BOOST_AUTO_TEST_CASE(retry_can_give_up_where_its_delay_would_pass_the_deadline) {
  const retry_options early{.attempts = 9, .delay = 400ms, .give_up_early = true};
  const pipeline<total_timeout, steady_retry> api{total_timeout_options{1s}, early, clock.env()};
  BOOST_TEST(call(api, failing()).error().message() == "failure 3");
  BOOST_TEST(now_ms() == 800);
  const auto all = retry_all<constant_backoff, no_jitter>(std::vector{failing()}, early,
                                                          clock.env(), call_options{1s});
  BOOST_TEST(all.at(0).error().message() == "failure 3");
  BOOST_TEST(now_ms() == 1600);
}

BOOST_AUTO_TEST_SUITE_END()
