// Calls again after a failure, with a growing and randomised delay. Gives the last error.
#pragma once

#include <holdfast/core/policy.hpp>
#include <holdfast/core/retry_options.hpp>
#include <holdfast/delay_schedule.hpp>
#include <holdfast/retry_on.hpp>

namespace holdfast {

template <backoff Backoff = exp_backoff, jitter Jitter = full_jitter>
class retry {
 public:
  using options = retry_options;
  using role = roles::retry;

  retry() : retry(options{}) {}
  explicit retry(options given, Backoff grow = {}, Jitter spread = {})
      : options_(checked(std::move(given))), grow_(std::move(grow)), spread_(std::move(spread)) {}

  static void check_options(const options& given) { checked(given); }
  void update(const options& given) {
    options_.update(given, [](options all) { return checked(std::move(all)); });
  }
  options current_options() const { return options_.latest(); }

  void read_gauges(const gauge_reader& read) const {
    if (const auto budget = options_.latest().budget) budget->read_gauges(read, "retry");
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const options& given = options_.of(ctx);
    std::optional<delay_schedule<Backoff, Jitter>> schedule;
    std::optional<failure> previous;
    for (int attempt = 1;; ++attempt) {
      result<value_t<Next>> outcome = co_await next(ctx);
      if (outcome && given.budget) given.budget->record_success(ctx);
      if (outcome) co_return outcome;
      if (previous) outcome.set_error(after_failure(*previous, outcome.error()));
      previous = outcome.error();

      const std::optional<time_span> floor = least_delay(given, ctx, outcome.error(), attempt);
      if (!floor) co_return outcome;

      if (!schedule) schedule.emplace(given.delay, given.max_delay, grow_, spread_);
      const time_span delay = std::max<time_span>(*floor, schedule->next(ctx.random()));
      if (given.give_up_early && delay >= ctx.remaining()) co_return outcome;
      ctx.emit(retry_event{attempt, delay, outcome.error()});
      const bool slept = co_await try_sleep_for(delay);
      if (!slept) co_return ctx.stop_failure(&outcome.error());
    }
  }

 private:
  live<options> options_;
  [[no_unique_address]] Backoff grow_;
  [[no_unique_address]] Jitter spread_;
};

}  // namespace holdfast
