// When a breaker opens, and how it closes again.
#pragma once

#include <holdfast/circuit_breaker/circuit.hpp>
#include <holdfast/core/partitions.hpp>
#include <holdfast/core/policy.hpp>

namespace holdfast {

struct circuit_breaker_options {
  double failure_ratio = 0.5;  ///< A failure opens it, if at least this part of the calls failed
  int min_calls = 20;          ///< and there were at least this many
  time_span window = std::chrono::seconds(30);  ///< in this time.
  time_span open_for = std::chrono::seconds(5);

  /// Whether a failure counts; it never sees cancellation. If empty, it is `blames_upstream`.
  std::function<bool(const failure&)> should_count{};

  /// Also told of forced changes, which belong to no call. What it throws is ignored.
  std::function<void(const state_change_event&)> on_state_change{};
  partition_function partition{};
  std::size_t max_partitions = 1'000'000;
  call_partition_function partition_by{};  ///< In place of `partition`, to see the whole call.

  /// In place of `should_count`, to see the call too.
  std::function<bool(const failure&, const call_info&)> count_if{};

  time_span slow_call_threshold =
      forever;                   ///< A call that the upstream takes this long for is slow,
  double slow_call_ratio = 0.5;  ///< and opens it if at least this part of the calls were.
  int probes = 1;                ///< How many must succeed to close it. They may run at once.
  time_span max_open_for{};  ///< If it is longer, `open_for` doubles up to this while probes fail.

  /// A failure that shows a working upstream, such as "not found", and so counts as a success.
  /// If it is empty, those of `failure_kind::answer` do.
  std::function<bool(const failure&)> is_healthy{};
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(circuit_breaker_options, (),
                      (failure_ratio, min_calls, window, open_for, max_partitions,
                       slow_call_threshold, slow_call_ratio, probes, max_open_for))

inline circuit_breaker_options completed_from(circuit_breaker_options given,
                                              const circuit_breaker_options& in_force) {
  if (!given.should_count && !given.count_if) {
    given.should_count = in_force.should_count;
    given.count_if = in_force.count_if;
  }
  if (!given.on_state_change) given.on_state_change = in_force.on_state_change;
  if (!given.is_healthy) given.is_healthy = in_force.is_healthy;
  return given;
}

namespace detail {

/// Throws for a bad option.
inline circuit::rules rules_in(const circuit_breaker_options& given) {
  const std::string of = "circuit_breaker_options.";
  require_between(of + "failure_ratio", given.failure_ratio, 0, 1);
  require_positive(of + "min_calls", given.min_calls);
  require_positive(of + "window", given.window);
  require_positive(of + "open_for", given.open_for);
  require_positive(of + "slow_call_threshold", given.slow_call_threshold);
  require_between(of + "slow_call_ratio", given.slow_call_ratio, 0, 1);
  require_positive(of + "probes", given.probes);
  require_not_negative(of + "max_open_for", given.max_open_for);
  require_partitioning(of, given);
  if (given.should_count && given.count_if) {
    refuse(of + "count_if", "empty beside should_count", "set");
  }
  return {given.failure_ratio,
          static_cast<std::uint64_t>(given.min_calls),
          given.window,
          given.open_for,
          given.slow_call_threshold,
          given.slow_call_ratio,
          given.probes,
          std::max(given.open_for, given.max_open_for)};
}

}  // namespace detail
}  // namespace holdfast
