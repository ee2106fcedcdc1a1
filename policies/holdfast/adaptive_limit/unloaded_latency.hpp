// An estimate of an upstream's latency with no queue, from readings that may be noisy.
#pragma once

#include <holdfast/time_span.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

namespace holdfast::detail {

struct latency_reading {
  double of_success() const noexcept { return latency - std::log1p(waste); }

  /// The logarithm of the typical one in nanoseconds, raised by the part that failed; or zero.
  double latency = 0;
  double error = 0;  ///< Its standard error.
  double waste = 0;  ///< Failures for each success.
  double in_flight = 0;
  double peak = 0;
  time_point taken_at{};
  bool is_at_limit = false;  ///< Calls were being refused.
  bool runs_out = false;     ///< Many ran out of time.
  bool is_hopeless = false;  ///< Nearly all ran out of time, so the latency is unknown.
};

/// A Kalman filter, on logarithms.
class unloaded_latency {
 public:
  bool is_known() const noexcept { return value_ != 0; }
  double value() const noexcept { return value_; }
  double error() const noexcept { return error_; }

  /// Without what failures add. So it is below any timeout that the calls have had.
  double of_success() const noexcept { return of_success_; }

  /// By how much a reading differs, beyond what chance explains.
  double surprise(const latency_reading& now) const noexcept {
    const double chance = 0.05 + 3 * std::hypot(now.error, error_);
    const double change = now.latency - value_;
    return change - std::clamp(change, -chance, chance);
  }

  /// Takes a reading that had no queue in it. `drift` is how far the latency may have moved since
  /// the last.
  void learn(const latency_reading& now, double drift = 0) noexcept {
    const double doubt = std::hypot(error_, drift) + std::abs(surprise(now));
    const double weight = std::pow(doubt / std::hypot(doubt, now.error + 1e-6), 2);
    move_towards(now, weight);
    error_ = std::hypot(doubt * (1 - weight), now.error * weight);
  }

  void move_towards(const latency_reading& now, double part) noexcept {
    value_ += (now.latency - value_) * part;
    of_success_ += (now.of_success() - of_success_) * part;
  }

 private:
  double value_ = 0;
  double of_success_ = 0;
  double error_ = 1e6;
};

}  // namespace holdfast::detail
