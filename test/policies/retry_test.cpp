#include <set>

#include "support/rig.hpp"

namespace {

struct retry_rig : rig {
  pipeline<steady_retry> retrying(const retry_options& options) const {
    return {options, clock.env()};
  }

  pipeline<total_timeout, steady_retry> within(time_span total,
                                               const retry_options& options) const {
    return {total_timeout_options{.after = total}, options, clock.env()};
  }

  auto recording() {
    return [this](const failure&, int attempt) {
      seen.push_back(attempt);
      return true;
    };
  }

  std::vector<int> seen;
};

auto server_asks_for(time_span delay) {
  return [delay](const failure&) { return delay; };
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(retries, retry_rig)

BOOST_AUTO_TEST_CASE(stops_at_the_first_success) {
  const int_task fails = failing();
  const int_task works = taking(0ms, 7);
  const auto outcome = retrying({.attempts = 5}).run(int_task([&](const call_info& info) {
    return info.attempt() < 3 ? fails(info) : works(info);
  }));
  BOOST_TEST(*outcome == 7);
  BOOST_TEST(calls == 3);
  BOOST_TEST(outcome.attempts() == 3);
}

BOOST_AUTO_TEST_CASE(gives_the_last_error_and_does_not_sleep_after_it) {
  const auto outcome = retrying({.attempts = 3, .should_retry = recording()}).run(failing());
  BOOST_TEST(outcome.error().as<std::runtime_error>()->what() == std::string("failure 3"));
  BOOST_TEST(seen == (std::vector{1, 2, 3}));
  BOOST_TEST(now_ms() == 200);
}

BOOST_AUTO_TEST_CASE(the_predicate_sees_the_only_attempt) {
  BOOST_TEST(!retrying({.attempts = 1, .should_retry = recording()}).run(failing()));
  BOOST_TEST(seen == std::vector{1});
}

BOOST_AUTO_TEST_CASE(a_predicate_that_refuses_or_throws_ends_the_call_with_the_operations_error) {
  const auto throws = [](const failure&, auto...) -> bool { throw std::logic_error("mine"); };
  for (const retry_options& options :
       {retry_options{.should_retry = [](const failure&, int) { return false; }},
        retry_options{.should_retry = throws},
        retry_options{.retry_after = [&](const failure& f) { return 1ms * int{throws(f)}; }}}) {
    BOOST_TEST(retrying(options).run(failing()).error().message() == "failure 1");
  }
  BOOST_TEST(calls == 3);
}

BOOST_AUTO_TEST_CASE(cancellation_is_not_retried) {
  const auto outcome = retrying({}).run([]() -> result<int> { return fail(errc::cancelled); });
  BOOST_TEST(outcome.attempts() == 1);
}

BOOST_AUTO_TEST_CASE(a_stop_ends_the_delay_whatever_the_predicate_says) {
  const auto api = retrying({.delay = 1s, .should_retry = recording()});
  caller& call = start(api, "k", failing());
  clock.advance(10ms);
  cancel(call);
  BOOST_TEST(call.failed_with(errc::cancelled));
  BOOST_TEST(call.ended_at_ms == 10);
  BOOST_TEST(call.outcome->error().cause()->message() == "failure 1");
}

BOOST_AUTO_TEST_CASE(the_servers_delay_is_a_floor) {
  BOOST_TEST(!retrying({.attempts = 2, .retry_after = server_asks_for(2s)}).run(failing()));
  BOOST_TEST(now_ms() == 2000);
  BOOST_TEST(!retrying({.attempts = 2, .retry_after = server_asks_for(-1s)}).run(failing()));
  BOOST_TEST(now_ms() == 2100);
}

BOOST_AUTO_TEST_CASE(a_servers_delay_beyond_the_cap_or_the_deadline_ends_the_call_at_once) {
  const auto capped = retrying({.retry_after = server_asks_for(31s)}).run(failing());
  const auto late = within(1s, {.retry_after = server_asks_for(2s)}).run(failing());
  BOOST_TEST(capped.error().message() == "failure 1");
  BOOST_TEST(late.error().message() == "failure 1");
  BOOST_TEST(now_ms() == 0);
}

BOOST_AUTO_TEST_CASE(the_total_timeout_cuts_a_delay_short) {
  const auto outcome = within(80ms, {.delay = 1s}).run(failing());
  BOOST_TEST(failed_with(outcome, errc::total_timeout));
  BOOST_TEST(in_ms(outcome.error().limit()) == 80);
  BOOST_TEST(outcome.error().cause()->message() == "failure 1");
  BOOST_TEST(now_ms() == 80);
  clock.advance(1h);
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(no_attempt_starts_at_the_deadline) {
  BOOST_TEST(failed_with(within(100ms, {.delay = 100ms}).run(failing()), errc::total_timeout));
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(jitter_differs_between_calls_and_repeats_with_the_seed) {
  const auto delays = [](std::uint64_t seed) {
    testing::virtual_time seeded(seed);
    const pipeline<retry<>> api{retry_options{.attempts = 2}, seeded.env()};
    std::set<double> all;
    for (int call = 0; call < 20; ++call) {
      const time_point before = seeded.now();
      BOOST_REQUIRE(!api.run(int_task(never_called)));
      all.insert(in_ms(seeded.now() - before));
    }
    return all;
  };
  BOOST_TEST(delays(1).size() == 20U);
  BOOST_CHECK(delays(1) == delays(1));
  BOOST_CHECK(delays(1) != delays(2));
}

BOOST_AUTO_TEST_CASE(bad_options_are_refused_by_name_and_value) {
  BOOST_TEST(refuses([&] { retrying({.attempts = 0}); },
                     "retry_options.attempts must be at least 1, but is 0"));
  BOOST_TEST(refuses([&] { retrying({.delay = -1s}); },
                     "retry_options.delay must be zero or more, but is -1s"));
  BOOST_TEST(refuses([&] { retrying({.max_delay = -1s}); }, "retry_options.max_delay"));
}

BOOST_AUTO_TEST_SUITE_END()
