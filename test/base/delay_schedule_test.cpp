#include <random>
#include <set>

#include "support/rig.hpp"

namespace {

template <class Schedule>
std::vector<double> delays(Schedule schedule, int count) {
  std::mt19937 random(1);
  std::vector<double> all(static_cast<std::size_t>(count));
  for (double& delay : all) delay = in_ms(schedule.next(random));
  return all;
}

template <class Jitter>
void check_spread_at_the_cap(double least_ms) {
  const std::vector<double> all = delays(delay_schedule<exp_backoff, Jitter>{2s, 5min}, 5000);
  BOOST_TEST(std::ranges::min(all) >= 0);
  BOOST_TEST(std::ranges::max(all) <= 300'000);
  const std::set<double> at_cap(all.begin() + 100, all.end());
  BOOST_TEST(at_cap.size() > 1000U);
  BOOST_TEST(*at_cap.begin() >= least_ms);
  BOOST_TEST(*at_cap.begin() < least_ms + 5000);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(delay_schedules)

BOOST_AUTO_TEST_CASE(each_backoff_grows_as_stated_until_the_cap) {
  using expected = std::vector<double>;
  BOOST_TEST(delays(delay_schedule<constant_backoff, no_jitter>{10ms, 1s}, 3) ==
             (expected{10, 10, 10}));
  BOOST_TEST(delays(delay_schedule<linear_backoff, no_jitter>{10ms, 25ms}, 3) ==
             (expected{10, 20, 25}));
  BOOST_TEST(delays(delay_schedule<exp_backoff, no_jitter>{10ms, 1s}, 4) ==
             (expected{10, 20, 40, 80}));
}

BOOST_AUTO_TEST_CASE(doubling_saturates_at_the_cap) {
  const std::vector<double> all = delays(delay_schedule<exp_backoff, no_jitter>{2s, 5min}, 10'000);
  BOOST_TEST(all[7] == 256'000);
  for (const std::size_t retry : {9U, 64U, 10'000U}) BOOST_TEST(all[retry - 1] == 300'000);
  BOOST_TEST(delays(delay_schedule<exp_backoff, no_jitter>{0s, 5min}, 100).back() == 0);
}

BOOST_AUTO_TEST_CASE(every_jitter_stays_in_bounds_and_still_spreads_at_the_cap) {
  check_spread_at_the_cap<full_jitter>(0);
  check_spread_at_the_cap<equal_jitter>(150'000);
  check_spread_at_the_cap<decorrelated_jitter>(2000);
}

BOOST_AUTO_TEST_CASE(decorrelated_jitter_is_at_most_three_times_the_previous_delay) {
  double previous = 5;
  for (const double delay :
       delays(delay_schedule<exp_backoff, decorrelated_jitter>{5ms, 2s}, 1000)) {
    BOOST_REQUIRE(delay >= 5 && delay <= 3 * previous);
    previous = delay;
  }
}

BOOST_AUTO_TEST_CASE(no_cap_is_no_overflow) {
  const auto none = std::chrono::years::max();
  BOOST_TEST(std::ranges::min(delays(delay_schedule<exp_backoff, equal_jitter>{1s, none}, 200)) >=
             500);
  BOOST_TEST(std::ranges::min(
                 delays(delay_schedule<linear_backoff, decorrelated_jitter>{none, none}, 9)) > 0);
}

BOOST_AUTO_TEST_CASE(users_can_model_backoff_and_jitter) {
  const auto squares = [](time_span base, int n) { return scaled(base, std::int64_t{n} * n); };
  const auto too_much = [](const jitter_input& in) { return in.delay + 1ms; };
  BOOST_TEST(delays(delay_schedule<decltype(squares), decltype(too_much)>{1ms, 9ms}, 3) ==
             (std::vector<double>{2, 5, 9}));
}

BOOST_AUTO_TEST_CASE(a_negative_delay_is_refused) {
  BOOST_TEST(
      refuses([] { delay_schedule<>{-5ms, 1s}; }, "delay must be zero or more, but is -5ms"));
}

BOOST_AUTO_TEST_SUITE_END()
