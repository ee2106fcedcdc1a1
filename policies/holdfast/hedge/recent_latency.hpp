// A quantile of the latest first attempts, and a ration of hedges to go with it. Any thread may use
// it.
//
// After a general slowdown every attempt is beyond the old quantile until that has caught up. So
// each attempt earns only half as much again as the part that should be hedged.
#pragma once

#include <holdfast/time_span.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

namespace holdfast::detail {

class recent_latency : pinned {
 public:
  /// Nothing until enough attempts are known.
  std::optional<time_span> delay() const noexcept {
    const time_span known = delay_.load(std::memory_order_relaxed);
    return known.count() != 0 ? std::optional(known) : std::nullopt;
  }

  void add(time_span took, double quantile) {
    const std::lock_guard lock(mutex_);
    latest_.size() < kept ? latest_.push_back(took) : void(latest_[added_ % kept] = took);
    hedges_ = std::min(hedges_ + 1.5 * (1 - quantile), burst);
    const double enough = std::clamp(5 / (1 - quantile), 20.0, double{kept});
    ++added_;
    if (static_cast<double>(added_) < enough || (added_ % 32 != 0 && delay())) return;

    sorted_ = latest_;
    const auto chosen = sorted_.begin() +
                        static_cast<std::ptrdiff_t>(quantile * static_cast<double>(sorted_.size()));
    std::nth_element(sorted_.begin(), chosen, sorted_.end());
    // Just beyond it, for an upstream whose attempts all take the same time.
    delay_ = *chosen + *chosen / 32 + std::chrono::nanoseconds(1);
  }

  bool try_spend() {
    const std::lock_guard lock(mutex_);
    if (hedges_ < 1) return false;
    --hedges_;
    return true;
  }

 private:
  static constexpr std::size_t kept = 1000;
  static constexpr double burst = 10;

  std::atomic<time_span> delay_{};
  std::mutex mutex_;  // Guards the rest.
  std::vector<time_span> latest_;
  std::vector<time_span> sorted_;
  std::size_t added_ = 0;
  double hedges_ = burst;
};

}  // namespace holdfast::detail
