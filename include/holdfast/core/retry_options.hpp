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

/// Throws for a bad option.
retry_options checked(retry_options given);

/// For an update, which keeps each function and object that `given` leaves empty.
retry_options completed_from(retry_options given, const retry_options& in_force);

/// `error`, which ended the attempt after the one that `previous` ended. A refusal says nothing of
/// the upstream, so it gets the last real failure as its cause.
failure after_failure(const failure& previous, const failure& error);

/// The floor for the delay after `error`. Nothing if the call ends with it, as it does when either
/// of the user's functions throws.
std::optional<time_span> least_delay(const retry_options& options, const context& ctx,
                                     const failure& error, int attempt) noexcept;

}  // namespace holdfast
