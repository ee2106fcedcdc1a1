// Finds the concurrency at which an upstream is busy and hardly queues. It does no I/O and reads no
// clock: it is given one reading of the latency after another.
//
// Beyond its capacity an upstream's latency grows with the calls in flight, so latency over
// unloaded latency says by how much the limit is too high. The unloaded latency cannot be seen
// under load, and may change. So it is measured in probes, for which the limit is about halved. One
// limiter cannot empty a queue that others fill, so all make their probes at the same time: see
// `limit_tuner`.
#pragma once

#include <holdfast/adaptive_limit/unloaded_latency.hpp>

namespace holdfast::detail {

/// The limits that it gives may be no whole numbers, and beyond any bounds.
class limit_search {
 public:
  /// The limit that follows `limit`. `least` is its lower bound.
  double next(double limit, const latency_reading& now, double least);

  /// Gives the limit for a probe, which the next reading ends or deepens.
  double begin_probe(double limit) noexcept;
  double give_up_probe(double limit) noexcept;
  bool is_probing() const noexcept { return probe_.has_value(); }
  bool may_probe() const noexcept { return unloaded_.is_known() && !is_down_; }

  /// Whether calls take seconds, and no probe has shown that they do so with no queue too.
  bool is_probe_urgent() const noexcept { return !is_confirmed_ && recent_ > std::log(1.5e9); }

  /// Whether the last reading showed neither a queue nor a full limit.
  bool is_calm() const noexcept { return calm_readings_ != 0 && !latest_.is_at_limit; }

  // The logarithms of what a success takes with no queue, and of what it has lately taken. Zero
  // until there has been one.
  double usual_success() const noexcept { return unloaded_.of_success(); }
  double recent_success() const noexcept { return usual_success() + slowdown(); }

 private:
  struct step {
    double limit = 0;  // As far as it was used.
    latency_reading reading{};
  };

  struct probe {
    step before;
    double limit_before;
    bool is_cut;  // If not, it only watches what the probes of other limiters do.
    bool was_deepened = false;
  };

  static constexpr int saturated_for_probes = 3;

  double without_answers(double limit, const latency_reading& now, double least);
  double without_queue(double limit, const latency_reading& now);
  double with_queue(double limit, const latency_reading& now, double last_latency);
  double after_probe(double limit, const latency_reading& now);
  bool learn_from_probe(const latency_reading& now, bool may_queue) noexcept;
  bool is_slow(const latency_reading& now) const noexcept;
  bool is_overloaded(const latency_reading& now) noexcept;
  double excess(const step& at) const noexcept;
  double ideal(const step& by) const noexcept;
  static step used(double limit, const latency_reading& now) noexcept;
  double slowdown() const noexcept { return recent_ - unloaded_.value(); }
  bool is_saturated() const noexcept { return saturation_ != 0; }

  latency_reading latest_;
  double recent_ = 0;           // The latency, averaged where readings are noisy.
  std::optional<step> queued_;  // While there is a queue, the step that the limit comes from.
  std::optional<probe> probe_;
  bool has_cut_for_latest_ = false;

  unloaded_latency unloaded_;
  bool may_include_queue_ = true;          // So the next probe cuts deep.
  bool is_confirmed_ = false;              // By the last probe that cut.
  std::optional<latency_reading> slower_;  // What that read, if it was too slow to be believed.

  // Set when a probe makes calls faster or they all time out. Each other probe counts it down.
  int saturation_ = 0;
  time_point saturated_at_;  // Or else the time of the first reading.

  latency_reading calm_;      // The last with no queue.
  int calm_readings_ = 2;     // In a row, up to four.
  int rises_ = 0;             // Of the latency since then.
  double risen_to_ = 0;       // The slowdown at the last of those.
  bool is_down_ = false;      // Not even the fewest calls got through.
  double healthy_limit_ = 0;  // To return to afterwards.
};

}  // namespace holdfast::detail
