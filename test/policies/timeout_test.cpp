#include "support/rig.hpp"

namespace {

struct timeout_rig : rig {
  pipeline<timeout> limited(const timeout_options& options) const { return {options, clock.env()}; }

  pipeline<total_timeout, steady_retry, timeout> three(const total_timeout_options& total,
                                                       const timeout_options& each) const {
    return {total, retry_options{.delay = 10ms}, each, clock.env()};
  }

  /// A blocking operation that overruns by the clock, and then gives 1.
  auto overrunning(time_span span) {
    return [this, span](const call_info&) {
      clock.advance(span);
      return 1;
    };
  }
};

task<int> stubborn(std::shared_ptr<int> ended) {
  co_await shielded(sleep_for(500ms));
  co_return ++*ended;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(timeouts, timeout_rig)

BOOST_AUTO_TEST_CASE(each_attempt_has_a_new_deadline) {
  const int_task slow_once = [](const call_info& info) -> task<int> {
    if (info.attempt() == 1) co_await sleep_for(200ms);
    co_return 1;
  };
  const auto outcome = three({.after = 1s}, {.after = 50ms}).run(slow_once);
  BOOST_TEST(*outcome == 1);
  BOOST_TEST(outcome.attempts() == 2);
  BOOST_TEST(now_ms() == 60);
}

BOOST_AUTO_TEST_CASE(a_quick_failure_is_not_a_timeout_and_leaves_no_timer) {
  const auto api = limited({.after = 10s});
  const caller& call = start(api, "k", failing(1ms));
  clock.advance(1ms);
  BOOST_TEST(call.outcome->error().message() == "failure 1");
  BOOST_TEST(call.ended_at_ms == 1);
  BOOST_TEST(clock.pending_timers() == 0U);
}

BOOST_AUTO_TEST_CASE(a_timeout_names_its_limit_and_has_no_cause_of_its_own) {
  const failure error = limited({.after = 50ms}).run(taking(1h, 1)).error();
  BOOST_CHECK(error.code() == errc::timeout);
  BOOST_TEST(in_ms(error.limit()) == 50);
  BOOST_TEST(error.cause() == nullptr);
}

BOOST_AUTO_TEST_CASE(the_cause_is_the_last_real_failure) {
  const int_task fails_then_hangs = [](const call_info& info) -> task<int> {
    if (info.attempt() == 1) throw std::runtime_error("503");
    const bool slept = co_await try_sleep_for(1h);
    throw std::runtime_error(slept ? "woke" : "stopped");
  };
  const failure total = three({.after = 100ms}, {.after = 50ms}).run(fails_then_hangs).error();
  BOOST_TEST(total.message() == "call timed out after 100ms; last failure: 503");
  const failure last = three({.after = 1h}, {.after = 50ms}).run(fails_then_hangs).error();
  BOOST_TEST(last.message() == "attempt timed out after 50ms; last failure: 503");
}

BOOST_AUTO_TEST_CASE(an_owned_operation_that_ignores_stop_is_left_behind) {
  const auto ended = std::make_shared<int>(0);
  const auto outcome = limited({.after = 50ms}).run(owned(stubborn, ended));
  BOOST_TEST(failed_with(outcome, errc::timeout));
  BOOST_TEST(outcome.attempts() == 1);
  BOOST_TEST(now_ms() == 50);
  BOOST_TEST(!drain(0s));

  clock.advance(450ms);
  BOOST_TEST(*ended == 1);
  BOOST_TEST(drain(0s));
  BOOST_TEST(ended.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_borrowed_operation_that_ignores_stop_is_waited_for) {
  const auto ended = std::make_shared<int>(0);
  const int_task borrowed = [&](const call_info&) { return stubborn(ended); };
  BOOST_TEST(failed_with(limited({.after = 50ms}).run(borrowed), errc::timeout));
  BOOST_TEST(*ended == 1);
  BOOST_TEST(now_ms() == 500);
}

BOOST_AUTO_TEST_CASE(a_late_value_is_a_timeout_unless_it_is_to_be_kept) {
  BOOST_TEST(*limited({.after = 50ms}).run(overrunning(49ms)) == 1);
  BOOST_TEST(failed_with(limited({.after = 50ms}).run(overrunning(50ms)), errc::timeout));
  BOOST_TEST(*limited({.after = 50ms, .keep_late_value = true}).run(overrunning(1s)) == 1);
  BOOST_TEST(*three({.after = 50ms, .keep_late_value = true}, {.after = 1h}).run(overrunning(1s)) ==
             1);

  const auto past_both = three({.after = 80ms}, {.after = 50ms, .keep_late_value = true});
  BOOST_TEST(failed_with(past_both.run(overrunning(1s)), errc::total_timeout));
}

BOOST_AUTO_TEST_CASE(the_operation_sees_the_tightest_deadline_and_its_stop) {
  std::vector<double> remaining;
  const auto outcome = three({.after = 80ms}, {.after = 50ms}).run([&](const call_info& info) {
    remaining.push_back(in_ms(info.remaining()));
    const std::stop_token stop = info.stop_token();
    BOOST_TEST(!stop.stop_requested());
    clock.advance(info.remaining());
    BOOST_TEST(stop.stop_requested());
    BOOST_TEST(info.stop_requested());
  });
  BOOST_TEST(failed_with(outcome, errc::total_timeout));
  BOOST_TEST(remaining == (std::vector<double>{50, 20}));
}

BOOST_AUTO_TEST_CASE(the_largest_duration_of_any_unit_means_for_ever) {
  using namespace std::chrono;
  for (const time_span span :
       {time_span(nanoseconds::max()), time_span(milliseconds::max()), time_span(hours::max()),
        time_span(duration<int, std::milli>::max()), time_span(duration<double>::max()),
        time_span(duration<std::uint64_t>::max()), time_span(years(300))}) {
    const five_policies api{total_timeout_options{.after = span}, cache_options{.ttl = span},
                            dedupe_options{.inflight_ttl = span}, timeout_options{.after = span},
                            clock.env()};
    BOOST_TEST(*api.run("k", taking(years(10), 1)) == 1);
    clock.advance(years(10));
    BOOST_TEST(api.run("k", taking(0s, 2)).source() == source::cache);
  }
}

BOOST_AUTO_TEST_CASE(a_nested_call_has_the_deadline_and_clock_of_its_task) {
  const pipeline<steady_retry> inner{retry_options{.attempts = 100, .delay = 20ms}};
  const int_task fails = failing();
  const auto outcome = limited({.after = 50ms}).run([&] { return inner.as_task(fails); });
  BOOST_TEST(outcome.error().message() == "attempt timed out after 50ms; last failure: failure 3");
  BOOST_TEST(now_ms() == 50);
}

BOOST_AUTO_TEST_CASE(bad_options_are_refused_by_name_and_value) {
  BOOST_TEST(refuses([&] { limited({}); }, "timeout_options.after must be positive, but is 0s"));
  BOOST_TEST(refuses([&] { three({.after = -2ms}, {.after = 1s}); },
                     "total_timeout_options.after must be positive, but is -2ms"));
  BOOST_TEST(refuses([&] { limited({.after = 1s * std::nan("")}); }, "timeout_options.after"));
}

BOOST_AUTO_TEST_SUITE_END()
