// When a hedge starts, and how many may.
#pragma once

#include <holdfast/core/partitions.hpp>
#include <holdfast/core/policy.hpp>
#include <holdfast/retry_budget.hpp>

namespace holdfast {

struct hedge_options {
  time_span delay = std::chrono::seconds(1);  ///< From each start to the next.
  int max_hedges = 1;                         ///< Not counting the first attempt.
  std::shared_ptr<retry_budget> budget{};

  /// Unless it is zero, the delay follows this quantile of recent attempts, once enough are known.
  double quantile = 0;

  /// Whether a failure starts the next hedge at once. If it is empty or throws, none does.
  std::function<bool(const failure&)> hedge_on_failure{};

  /// With either function each partition has a quantile of its own.
  partition_function partition{};
  std::size_t max_partitions = 1'000'000;
  call_partition_function partition_by{};
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(hedge_options, (), (delay, max_hedges, quantile))

inline hedge_options completed_from(hedge_options given, const hedge_options& in_force) {
  if (!given.budget) given.budget = in_force.budget;
  if (!given.hedge_on_failure) given.hedge_on_failure = in_force.hedge_on_failure;
  return given;
}

struct hedge_event {
  static constexpr std::string_view name = "hedge";
  int number;  ///< From 1.
};

}  // namespace holdfast
