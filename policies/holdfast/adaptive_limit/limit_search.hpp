// Finds the concurrency at which an upstream is busy and hardly queues. It does no I/O and reads no
// clock: it is given one reading of the latency after another.
//
// Beyond its capacity an upstream's latency grows with the calls in flight, so latency over
// unloaded latency says by how much the limit is too high. The unloaded latency cannot be seen
// under load, and may change. So every cut is also an experiment: if fewer calls are not faster, it
// was no queue.
#pragma once

#include <holdfast/base/config.hpp>

#include <optional>

namespace holdfast::detail {

struct latency_reading {
  double latency =
      0;             ///< The logarithm of the typical one, raised by the part that failed; or zero.
  double error = 0;  ///< Its standard error.
  double waste = 0;  ///< Failures for each success.
  double in_flight = 0;
  double peak = 0;
  bool is_at_limit = false;  ///< Calls were being refused.
  bool runs_out = false;     ///< Many ran out of time.
  bool is_hopeless = false;  ///< Nearly all ran out of time, so the latency is unknown.
};

class limit_search {
 public:
  /// The limit that follows `limit`. It may be no whole number, and beyond any bounds.
  HOLDFAST_DECL double next(double limit, const latency_reading& now, double least);

  /// The logarithm of what a success takes with no queue, once there has been one.
  std::optional<double> usual_success() const noexcept { return usual_success_; }

  bool is_cutting() const noexcept { return before_cut_.has_value(); }
  void give_up_cut() noexcept { before_cut_.reset(); }

 private:
  HOLDFAST_DECL double without_answers(double limit, const latency_reading& now, double least);
  HOLDFAST_DECL double below_limit(double limit, const latency_reading& now);
  HOLDFAST_DECL double at_limit(double limit, const latency_reading& now);
  HOLDFAST_DECL double after_cut(const latency_reading& now, double least);
  HOLDFAST_DECL double cut(const latency_reading& now, double at_most);
  HOLDFAST_DECL void take_as_unloaded(const latency_reading& now) noexcept;
  HOLDFAST_DECL double doubt(const latency_reading& now) const noexcept;
  HOLDFAST_DECL bool shows_no_queue(const latency_reading& now) const noexcept;
  HOLDFAST_DECL double ideal(const latency_reading& by) const noexcept;

  std::optional<double> unloaded_;
  std::optional<double> usual_success_;
  double unloaded_error_ = 0;
  double calm_in_flight_ = 0;  // These three: when the latency was last near that.
  double calm_limit_ = 0;
  double calm_waste_ = 0;
  std::optional<latency_reading> before_cut_;
  double proven_limit_ = 0;  // The one that the last experiment gave.
  double failing_at_ = 0;    // It is approached slowly, unless it is zero.
  bool is_down_ = false;     // Not even the fewest calls got through.
  double unloaded_before_cuts_ = 0;
  int steady_readings_ = 0;
  int readings_to_next_cut_ = 0;
  bool was_growing_ = false;
};

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/adaptive_limit/limit_search.ipp>
#endif
