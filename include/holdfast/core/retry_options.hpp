// When to call again after a failure: for the retry policy, and for batches.
#pragma once

#include <holdfast/base/awaited_temporary.hpp>
#include <holdfast/call_info.hpp>
#include <holdfast/failure_kind.hpp>
#include <holdfast/retry_budget.hpp>

#include <boost/describe/class.hpp>

#include <functional>

namespace holdfast {

struct retry_options {
  int attempts = 3;  ///< Counting the first.
  time_span delay = std::chrono::milliseconds(100);
  time_span max_delay = std::chrono::seconds(30);

  /// Sees every failure, the last too. If empty, it is `is_worth_retrying`.
  std::function<bool(const failure&, int attempt)> should_retry{};

  /// The server's own delay, as a floor. One beyond `max_delay` or the deadline ends the call.
  /// If empty, it is `server_delay_of`.
  std::function<std::optional<time_span>(const failure&)> retry_after{};
  std::shared_ptr<retry_budget> budget{};

  /// In place of `should_retry`, to see the call too. Its `attempt()` is the one that failed.
  std::function<bool(const failure&, const call_info&)> retry_if{};

  /// Ends the call with its error at once, where the next delay would reach the deadline.
  bool give_up_early = false;
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(retry_options, (), (attempts, delay, max_delay, give_up_early))

inline retry_options checked(retry_options given) {
  require_positive("retry_options.attempts", given.attempts);
  require_not_negative("retry_options.delay", given.delay);
  require_not_negative("retry_options.max_delay", given.max_delay);
  if (given.should_retry && given.retry_if) {
    detail::refuse("retry_options.retry_if", "empty beside should_retry", "set");
  }
  return given;
}

/// For an update, which keeps each function and object that `given` leaves empty.
inline retry_options completed_from(retry_options given, const retry_options& in_force) {
  if (!given.should_retry && !given.retry_if) {
    given.should_retry = in_force.should_retry;
    given.retry_if = in_force.retry_if;
  }
  if (!given.retry_after) given.retry_after = in_force.retry_after;
  if (!given.budget) given.budget = in_force.budget;
  return given;
}

/// `error`, which ended the attempt after the one that `previous` ended. A refusal says nothing of
/// the upstream, so it gets the last real failure as its cause.
inline failure after_failure(const failure& previous, const failure& error) {
  const failure* const real = is_rejection(previous) ? previous.cause() : &previous;
  const bool lacks_cause = is_rejection(error) && error.cause() == nullptr;
  return lacks_cause && real != nullptr ? error.with_cause(*real) : error;
}

/// The floor for the delay after `error`. Nothing if the call ends with it, as it does when either
/// of the user's functions throws.
inline std::optional<time_span> least_delay(const retry_options& options, const context& ctx,
                                            const failure& error, int attempt) noexcept {
  try {
    const bool is_wanted = options.retry_if       ? options.retry_if(error, call_info(ctx, attempt))
                           : options.should_retry ? options.should_retry(error, attempt)
                                                  : is_worth_retrying(error);
    const auto* const once = ctx.get_own<at_most_once>();
    if (!is_wanted || ctx.stop_requested() || (once != nullptr && once->is_spent()))
      return std::nullopt;
    const bool is_affordable = !options.budget || options.budget->record_failure(ctx, error);
    if (attempt >= options.attempts) return std::nullopt;
    if (!is_affordable) {
      ctx.emit(over_budget_event{});
      return std::nullopt;
    }
    const auto servers = options.retry_after ? options.retry_after(error) : server_delay_of(error);
    const time_span refusals =
        error.has_alternative() ? time_span() : time_span(error.retry_after());
    const time_span floor = std::max(refusals, servers.value_or(time_span{}));
    const bool is_too_long = floor > options.max_delay || floor >= ctx.remaining();
    return is_too_long ? std::nullopt : std::optional(floor);
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace holdfast
