// What takes the place of an operation's own result: fallback, chaos, and a callback's answer.
#include "policy_rig.hpp"

BOOST_FIXTURE_TEST_SUITE(substitutes, policy_rig)

BOOST_AUTO_TEST_CASE(a_fallback_is_a_value_or_a_function_that_may_wait_or_decline) {
  const pipeline<fallback<int>> api{fallback_options<int>{7}, clock.env()};
  BOOST_TEST(call(api, at_once).source() == source::fresh);
  const result<int> replaced = call(api, failing());
  BOOST_TEST((*replaced == 7 && replaced.source() == source::fallback && replaced.attempts() == 1));

  const auto given = [&](substitute<int> value) {
    return call(api.with(fallback_options<int>{std::move(value)}), failing());
  };
  BOOST_TEST(*given([](const failure& error) { return int(error.message().size()); }) == 9);
  BOOST_TEST(*given([this](const failure&) { return attempt_taking(1s, 8); }) == 8);
  BOOST_TEST(given([](const failure& error) { return result<int>(error); }).error().message() ==
             "failure 1");
  BOOST_TEST(
      given([](const failure&) -> int { throw std::range_error("worse"); }).error().message() ==
      "worse");
  BOOST_TEST(refuses([&] { return given({}); }, "fallback_options.value"));
}

BOOST_AUTO_TEST_CASE(a_cache_keeps_an_inner_pipelines_hit_but_not_its_substitutes) {
  const pipeline<fallback<int>, cache<LruStore>> inner{
      fallback_options<int>{7}, cache_options{.ttl = 1s, .stale_if_error = 1h}, clock.env()};
  const pipeline<cache<LruStore>> outer{cache_options{.ttl = 1s}, clock.env()};
  const auto source_of = [&](const int_task& op) {
    return outer.run("k", [&] { return inner.as_task("k", op); }).source();
  };
  BOOST_TEST(source_of(failing()) == source::fallback);
  BOOST_TEST(call(inner, at_once).source() == source::fresh);
  BOOST_TEST(source_of(never_called) == source::fresh);
  BOOST_TEST(source_of(never_called) == source::cache);
  clock.advance(2s);
  BOOST_TEST(source_of(failing()) == source::stale);
  BOOST_TEST(source_of(at_once) == source::fresh);
}

BOOST_AUTO_TEST_CASE(a_fallback_serves_void_and_move_only_values) {
  const pipeline<fallback<void>> quiet{fallback_options<void>{[](const failure&) {}}};
  BOOST_TEST(quiet.run([] { return fail("down"); }).source() == source::fallback);

  using box = std::unique_ptr<int>;
  const pipeline<fallback<box>, hedge> boxed{
      fallback_options<box>{[](const failure&) { return std::make_unique<int>(3); }}};
  BOOST_TEST(**boxed.run([]() -> result<box> { return fail("down"); }) == 3);
}

BOOST_AUTO_TEST_CASE(a_fallback_hides_a_timeout_but_never_the_callers_stop) {
  const pipeline<fallback<int>, total_timeout> api{fallback_options<int>{7},
                                                   total_timeout_options{1s}, clock.env()};
  BOOST_TEST(call(api, taking(1h, 1)).value() == 7);
  caller& stopped = start(api, "k", taking(1h, 1));
  cancel(stopped);
  BOOST_TEST(stopped.failed_with(errc::cancelled));
}

BOOST_AUTO_TEST_CASE(a_fallback_is_never_cached_and_a_stale_value_comes_before_it) {
  const pipeline<cache<LruStore>, fallback<int>> api{cache_options{1s, 1h},
                                                     fallback_options<int>{7}, clock.env()};
  BOOST_TEST(call(api, failing()).source() == source::fallback);
  BOOST_TEST(call(api, at_once).source() == source::fresh);
  clock.advance(1s);
  BOOST_TEST(call(api, failing()).source() == source::stale);
}

BOOST_AUTO_TEST_CASE(a_fallback_covers_a_policy_that_throws_before_it_starts) {
  const rate_limit_options broken{
      .calls = 1, .partition = [](auto) -> std::string { throw std::range_error("no host"); }};
  const pipeline<fallback<int>, rate_limit> api{fallback_options<int>{7}, broken, clock.env()};
  BOOST_TEST(call(api, never_called).value() == 7);
}

BOOST_AUTO_TEST_CASE(chaos_keeps_to_its_rates_repeats_with_its_seed_and_can_be_switched) {
  const auto pattern_of = [&](const chaos& monkey) {
    const pipeline<chaos> api{monkey, clock.env()};
    std::string pattern;
    for (int n = 0; n < 400; ++n)
      pattern += failed_with(call(api, at_once), errc::injected) ? 'x' : '.';
    return pattern;
  };
  const chaos_options options{.failure_rate = 0.25, .latency_rate = 0.5, .latency = 1ms, .seed = 3};
  const chaos monkey(options);
  const std::string first = pattern_of(monkey);
  BOOST_TEST(std::ranges::count(first, '.') == calls);
  BOOST_TEST(std::abs(calls - 300) < 30);
  BOOST_TEST(std::abs(now_ms() - 200) < 30);
  BOOST_TEST(pattern_of(chaos(options)) == first);

  monkey.disable();
  BOOST_TEST(pattern_of(monkey) == std::string(400, '.'));
  monkey.enable();
  BOOST_TEST(pattern_of(monkey).find('x') != std::string::npos);
  BOOST_TEST(refuses([] { chaos({.failure_rate = 25}); }, "failure_rate"));
}

BOOST_AUTO_TEST_CASE(injected_latency_meets_the_timeout) {
  const pipeline<timeout, chaos> api{timeout_options{1s}, chaos_options{1, 1, 1h}, clock.env()};
  BOOST_TEST((failed_with(call(api, never_called), errc::timeout) && now_ms() == 1000));
}

BOOST_AUTO_TEST_CASE(a_callback_may_come_at_once_twice_late_or_never) {
  const pipeline<timeout> api{timeout_options{1s}, clock.env()};
  const auto outcome_of = [&](std::function<void(reply<int>, std::stop_token)> sdk) {
    caller& started = callers.emplace_back();
    api.async_run(from_callback<int>(std::move(sdk)), into(started));
    clock.run();
    return started.outcome.value();
  };
  reply<int> kept;
  std::stop_token given_up;
  BOOST_TEST(*outcome_of([&](const reply<int>& done, std::stop_token stop) {
    given_up = std::move(stop);
    done(1);
    done(2);
  }) == 1);
  BOOST_TEST(!given_up.stop_requested());
  BOOST_TEST(failed_with(outcome_of([](auto done, auto) { done(fail(std::errc::io_error)); }),
                         make_error_code(std::errc::io_error)));
  BOOST_TEST(failed_with(outcome_of([](auto, auto) {}), errc::no_reply));
  BOOST_TEST(outcome_of([](auto, auto) { throw std::range_error("unsent"); }).error().message() ==
             "unsent");
  BOOST_TEST(failed_with(
      outcome_of([&](auto done, auto stop) { std::tie(kept, given_up) = std::tie(done, stop); }),
      errc::timeout));
  BOOST_TEST(given_up.stop_requested());
  kept(3);
}

BOOST_AUTO_TEST_SUITE_END()
