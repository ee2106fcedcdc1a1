#include <holdfast/batch.hpp>

#include "policy_rig.hpp"

namespace {

struct hedge_rig : policy_rig {
  pipeline<hedge> hedged(int max_hedges = 1, std::shared_ptr<retry_budget> budget = {}) const {
    return {hedge_options{10ms, max_hedges, std::move(budget)}, clock.env()};
  }

  /// "OUTCOME after CALLS at MILLISECONDS"
  template <class Pipeline>
  std::string race(const Pipeline& api, const std::vector<time_span>& spans) {
    const double began = now_ms();
    const result<int> outcome = call(api, scripted(spans));
    BOOST_TEST(now_ms() == callers.back().ended_at_ms);  // Nothing was left running.
    return (outcome ? std::to_string(*outcome) : outcome.error().message()) + " after " +
           std::to_string(outcome.attempts()) + " at " + std::to_string(int(now_ms() - began));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(hedges, hedge_rig)

BOOST_AUTO_TEST_CASE(the_first_success_wins_and_the_rest_are_stopped) {
  BOOST_TEST(race(hedged(), {9ms}) == "1 after 1 at 9");
  BOOST_TEST(race(hedged(), {1h, 5ms}) == "2 after 2 at 15");
  BOOST_TEST(race(hedged(), {12ms, 1h}) == "1 after 2 at 12");
  BOOST_TEST(race(hedged(2), {1h, 1h, 50ms}) == "3 after 3 at 70");
  BOOST_TEST(race(hedged(0), {50ms}) == "1 after 1 at 50");
}

BOOST_AUTO_TEST_CASE(a_success_in_the_tick_of_the_hedge_gives_one_result_in_either_order) {
  BOOST_TEST(race(hedged(), {10ms, 1h}) == "1 after 1 at 10");
  const int_task second_in_line = [this](const call_info& info) -> task<int> {
    co_await sleep_for(5ms);  // So that its timer is set after the hedge's.
    co_return co_await attempt_taking(info.attempt() == 1 ? 5ms : 1h, info.attempt());
  };
  const result<int> outcome = call(hedged(), second_in_line);
  BOOST_TEST((outcome.value() == 1 && outcome.attempts() == 2 && now_ms() == 20));
}

BOOST_AUTO_TEST_CASE(a_failure_ends_the_call_only_if_nothing_else_is_running) {
  BOOST_TEST(race(hedged(), {-4ms}) == "failure 1 after 1 at 4");
  BOOST_TEST(race(hedged(), {50ms, -1ms}) == "1 after 2 at 50");
  BOOST_TEST(race(hedged(), {-15ms, 40ms}) == "2 after 2 at 50");
  BOOST_TEST(race(hedged(), {-15ms, -40ms}) == "failure 2 after 2 at 50");
}

BOOST_AUTO_TEST_CASE(a_stop_ends_every_attempt_and_starts_no_more) {
  caller& started = start(hedged(5), "k", taking(1h, 1));
  clock.advance(25ms);
  cancel(started);
  BOOST_TEST((started.failed_with(errc::cancelled) && calls == 3 && clock.pending_timers() == 0U));
}

BOOST_AUTO_TEST_CASE(a_loser_that_is_slow_to_stop_does_not_cost_the_winner_its_deadline) {
  const pipeline<total_timeout, hedge> api{total_timeout_options{20ms}, hedge_options{10ms},
                                           clock.env()};
  const int_task op = [](const call_info& info) -> task<int> {
    if (info.attempt() == 1) co_await shielded(sleep_for(30ms));
    co_return info.attempt();
  };
  BOOST_TEST(call(api, op).value() == 2);
}

BOOST_AUTO_TEST_CASE(each_hedge_needs_a_permit_and_a_loser_is_no_failure) {
  const pipeline<hedge, circuit_breaker, bulkhead> api{
      hedge_options{10ms}, circuit_breaker_options{0.1, 1}, bulkhead_options{2}, clock.env()};
  BOOST_TEST(race(api, {1h, 5ms}) == "2 after 2 at 15");
  BOOST_TEST(race(api.with(bulkhead_options{1}), {-50ms}) == "failure 1 after 1 at 50");
}

BOOST_AUTO_TEST_CASE(retries_and_hedges_of_several_pipelines_share_a_budget) {
  const auto budget = std::make_shared<retry_budget>(retry_budget_options{6, 0.5});
  const pipeline<steady_retry> retrying{
      retry_options{.attempts = 9, .delay = 1ms, .budget = budget}, clock.env()};
  BOOST_TEST(race(retrying, {-1ms, -1ms, -1ms}) == "failure 3 after 3 at 5");
  BOOST_TEST(race(retrying, {-4ms}) == "failure 1 after 1 at 4");
  BOOST_TEST(race(hedged(1, budget), {-4ms}) == "failure 1 after 1 at 4");
  BOOST_TEST(race(hedged(1, budget), {50ms}) == "1 after 1 at 50");
  BOOST_TEST(budget->tokens() == 2.5);

  const pipeline<retry<>, hedge> both{retry_options{.budget = budget},
                                      hedge_options{10ms, 9, budget}, clock.env()};
  for (int n = 0; n < 4; ++n) BOOST_TEST(call(both, at_once).ok());
  BOOST_TEST(budget->tokens() == 4.5);
  BOOST_TEST(race(both, {1h, 50ms}) == "2 after 2 at 60");
  BOOST_TEST(budget->tokens() == 4);
}

BOOST_AUTO_TEST_CASE(a_batch_draws_on_the_budget_and_refills_it) {
  const auto budget = std::make_shared<retry_budget>(retry_budget_options{4, 0.5});
  const retry_options options{.attempts = 9, .budget = budget};
  BOOST_TEST(retry_all(std::vector{failing()}, options, clock.env()).at(0).attempts() == 2);
  BOOST_TEST(retry_all(std::vector(3, at_once), options, clock.env()).size() == 3U);
  BOOST_TEST(budget->tokens() == 3.5);
}

BOOST_AUTO_TEST_CASE(bad_options_are_named) {
  BOOST_TEST(refuses([] { hedge({.delay = -1ms}); }, "delay"));
  BOOST_TEST(refuses([] { hedge({.max_hedges = -1}); }, "max_hedges"));
  BOOST_TEST(refuses([] { retry_budget({.max_tokens = 0}); }, "max_tokens"));
  BOOST_TEST(refuses([] { retry_budget({.token_ratio = 0}); }, "token_ratio"));
}

BOOST_AUTO_TEST_SUITE_END()
