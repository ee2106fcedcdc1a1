// Values that restrict what the policies may do with one call. They count only in that call's own
// `call_options`, so the calls that its operation makes are free of them.
#pragma once

#include <holdfast/time_span.hpp>

#include <atomic>
#include <memory>

namespace holdfast {

/// The call is for its caller alone: `cache` and `dedupe` let it pass.
struct unshared {};

/// The call takes no stored value and joins no run. What it loads replaces the stored value.
struct force_refresh {};

/// The call needs so long. That lengthens a `timeout` and a `total_timeout` that are only defaults.
struct time_needed {
  time_span for_attempt{};
  time_span in_all{};
};

/// For the options of a timeout that a client supplies when its user gives none.
struct default_limit {
  /// False once anyone has chosen the limit, which is `after`.
  bool holds_for(time_span after) const noexcept { return after == usual && !is_set_by_file; }

  time_span usual{};
  bool is_set_by_file = false;
};

/// The operation may take effect only once. An attempt spends this, and no other starts unless the
/// operation refunds it: so `retry` gives up, and `hedge` lets the call pass. Copies share their
/// state, so make one for each call.
class at_most_once {
 public:
  /// False if it was spent already.
  bool try_spend() const noexcept { return !is_spent_->exchange(true); }

  /// For an operation that knows that it has had no effect.
  void refund() const noexcept { *is_spent_ = false; }

  bool is_spent() const noexcept { return *is_spent_; }

 private:
  std::shared_ptr<std::atomic<bool>> is_spent_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace holdfast
