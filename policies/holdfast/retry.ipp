#pragma once

#include <holdfast/retry.hpp>

namespace holdfast::detail {

any_retry::any_retry(const any_retry& other) = default;
any_retry& any_retry::operator=(const any_retry& other) = default;
any_retry::~any_retry() = default;

any_retry::any_retry(const options* given, any_backoff&& grow, any_jitter&& spread)
    : options_(given != nullptr ? checked(*given) : options()),
      grow_(std::move(grow)),
      spread_(std::move(spread)) {}

void any_retry::check_options(const options& given) { checked(given); }

void any_retry::update(const options& given) {
  options_.update(given, [](const options& next) { return checked(next); });
}

retry_options any_retry::current_options() const { return options_.latest(); }

void any_retry::read_gauges(const gauge_reader& read) const {
  if (const auto budget = options_.latest().budget) budget->read_gauges(read, "retry");
}

void any_retry::leave(passage& call, any_result& outcome) const {
  if (!outcome) return call.finish_with(try_again(call.outer(), call.next(), std::move(outcome)));
  if (const auto& budget = options_.of(call.outer()).budget) budget->record_success(call.outer());
}

any_step any_retry::try_again(context& ctx, any_next next, any_result outcome) const {
  const options& given = options_.of(ctx);
  delay_schedule<any_backoff, any_jitter> schedule(given.delay, given.max_delay, grow_, spread_);
  for (int attempt = 1; !outcome; ++attempt) {
    const failure error = outcome.error();
    const std::optional<time_span> floor = least_delay(given, ctx, error, attempt);
    if (!floor) co_return outcome;
    const time_span delay = std::max<time_span>(*floor, schedule.next(ctx.random()));
    if (given.give_up_early && delay >= ctx.remaining()) co_return outcome;

    ctx.emit(retry_event{attempt, delay, error});
    const bool slept = co_await try_sleep_for(delay);
    if (!slept) co_return ctx.stop_failure(&error);

    outcome = co_await next(ctx);
    if (!outcome) outcome.set_error(after_failure(error, outcome.error()));
  }
  if (given.budget) given.budget->record_success(ctx);
  co_return outcome;
}

}  // namespace holdfast::detail
