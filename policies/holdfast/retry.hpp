// Calls again after a failure, with a growing and randomised delay. Gives the last error.
#pragma once

#include <holdfast/base/delay_schedule.hpp>
#include <holdfast/kit/policy.hpp>
#include <holdfast/kit/retry_options.hpp>

namespace holdfast {

template <backoff Backoff = exp_backoff, jitter Jitter = full_jitter>
class retry {
 public:
  using options = retry_options;
  using role = roles::retry;

  retry() : retry(options{}) {}
  explicit retry(options given, Backoff grow = {}, Jitter spread = {})
      : options_(checked(std::move(given))),
        schedule_(options_.delay, options_.max_delay, std::move(grow), std::move(spread)) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    delay_schedule<Backoff, Jitter> schedule = schedule_;
    std::optional<failure> previous;
    for (int attempt = 1;; ++attempt) {
      result<value_t<Next>> outcome = co_await next(ctx);
      if (outcome && options_.budget) options_.budget->record_success(ctx);
      if (outcome) co_return outcome;
      if (previous) outcome.set_error(after_failure(*previous, outcome.error()));
      previous = outcome.error();

      const std::optional<time_span> floor = least_delay(options_, ctx, outcome.error(), attempt);
      if (!floor) co_return outcome;

      const time_span delay = std::max<time_span>(*floor, schedule.next(ctx.random()));
      ctx.emit(retry_event{attempt, delay, outcome.error()});
      const bool slept = co_await try_sleep_for(delay);
      if (!slept) co_return ctx.stop_failure(&outcome.error());
    }
  }

 private:
  options options_;
  delay_schedule<Backoff, Jitter> schedule_;
};

}  // namespace holdfast
