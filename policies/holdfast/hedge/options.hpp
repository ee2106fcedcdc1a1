// When a hedge starts, and how many may.
#pragma once

#include <holdfast/kit/policy.hpp>
#include <holdfast/kit/retry_budget.hpp>

namespace holdfast {

struct hedge_options {
  time_span delay = std::chrono::seconds(1);  ///< From each start to the next.
  int max_hedges = 1;                         ///< Not counting the first attempt.
  std::shared_ptr<retry_budget> budget{};

  /// Unless it is zero, the delay follows this quantile of recent attempts, once enough are known.
  double quantile = 0;

  /// Whether a failure starts the next hedge at once. If it is empty or throws, none does.
  std::function<bool(const failure&)> hedge_on_failure{};
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(hedge_options, (), (delay, max_hedges, quantile))

struct hedge_event {
  static constexpr std::string_view name = "hedge";
  int number;  ///< From 1.
};

}  // namespace holdfast
