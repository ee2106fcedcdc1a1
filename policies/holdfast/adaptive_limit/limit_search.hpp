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

#include <utility>

namespace holdfast::detail {

/// The limits that it gives may be no whole numbers, and beyond any bounds.
class limit_search {
 public:
  /// The limit that follows `limit`. `least` is its lower bound.
  double next(double limit, const latency_reading& now, double least) {
    if (!is_probing() || now.is_hopeless) has_cut_for_latest_ = false;
    if (now.is_hopeless) return without_answers(limit, now, least);
    if (is_probing()) return after_probe(limit, now);
    if (!unloaded_.is_known()) {
      recent_ = now.latency;
      saturated_at_ = latest_.taken_at = now.taken_at;
    }
    const latency_reading last = std::exchange(latest_, now);
    // That was no overload, so there is nothing to find anew. But only once: a backlog looks the
    // same.
    if (std::exchange(is_down_, false) && healthy_limit_ != 0) {
      saturation_ = 0;
      return std::exchange(healthy_limit_, 0);
    }

    // At the limit, a little more latency each time must not become the new normal.
    const bool is_unloaded =
        !queued_ && !is_saturated() && (!now.is_at_limit || now.error < unloaded_.error() / 2);
    const double surprise = unloaded_.surprise(now);
    if (surprise < 0) may_include_queue_ = true;
    if (!unloaded_.is_known() || surprise < 0 || (surprise == 0 && is_unloaded))
      unloaded_.learn(now);
    const bool has_jumped = std::abs(now.latency - recent_) > 5 * now.error;
    recent_ += (now.latency - recent_) / (has_jumped ? 1 : 1 + std::pow(now.error / 0.15, 2));

    if (!is_slow(now)) return without_queue(limit, now);
    calm_readings_ = 0;
    if (queued_ || is_overloaded(now)) return with_queue(limit, now, last.latency);

    // No cut tests it here, so a latency that lasts counts as the upstream's own.
    const std::chrono::duration<double> span = now.taken_at - last.taken_at;
    const double before = slowdown();
    unloaded_.move_towards(now, std::min(span / std::chrono::minutes(20), 1.0));
    risen_to_ += slowdown() - before;
    return limit;
  }

  /// Gives the limit for a probe, which the next reading ends or deepens.
  double begin_probe(double limit) noexcept {
    const bool has_queue = queued_ || is_saturated();
    const bool is_wanted = latest_.is_at_limit
                               ? has_queue || is_probe_urgent()
                               : has_queue && slowdown() > 0.15 + std::min(latest_.error, 0.1);
    // One reading causes one cut at most, or probes could keep the next from being taken.
    const bool is_cut = is_wanted && !std::exchange(has_cut_for_latest_, true);
    probe_ = {used(limit, latest_), limit, is_cut};
    if (!is_cut) return limit;
    return std::floor(probe_->before.limit * (may_include_queue_ ? 0.1 : 0.55) + 0.25);
  }

  double give_up_probe(double limit) noexcept {
    return probe_ ? std::exchange(probe_, std::nullopt)->limit_before : limit;
  }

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

  double without_answers(double limit, const latency_reading& now, double least) {
    is_down_ = limit < least + 0.5;
    saturation_ = saturated_for_probes;
    latest_.is_at_limit = may_include_queue_ = true;
    calm_readings_ = 0;
    probe_.reset();
    queued_.reset();
    return now.is_at_limit || now.in_flight >= 2 ? std::min(limit, now.in_flight) / 3 : limit;
  }

  double without_queue(double limit, const latency_reading& now) {
    queued_.reset();
    calm_ = now;
    calm_readings_ = std::min(calm_readings_ + 1, 4);
    rises_ = 0;
    risen_to_ = 0;
    if (calm_readings_ == 4) healthy_limit_ = 2 * now.in_flight + 4;
    if (now.is_at_limit) return limit * (1 + 0.25 * calm_readings_);
    if (calm_readings_ < 3 || is_saturated()) return limit;
    return std::max(limit, std::min(2 * now.peak + 8, 1.5 * limit));
  }

  // Cutting a queue costs no throughput. If a cut does, either the upstream is slower or the queue
  // is another's. Only a probe can tell, and until then the throughput is kept.
  double with_queue(double limit, const latency_reading& now, double last_latency) {
    const step latest = used(limit, now);
    const step before = std::exchange(queued_, latest).value_or(latest);
    if (excess(latest) <= 0) return now.is_at_limit ? std::max(limit, ideal(latest)) : limit;

    const double rise = now.latency - before.reading.latency;
    const double noise = 2 * std::hypot(now.error, before.reading.error);
    const double for_throughput = before.reading.in_flight * std::exp(rise);
    const bool is_slower = std::max(rise, now.latency - last_latency) > 0.1 + noise;
    if (excess(before) <= 0 || is_slower || now.waste > 0.5 || now.in_flight >= for_throughput)
      return ideal(latest);

    queued_ = before;
    const double kept =
        std::min(before.limit, for_throughput) * std::exp(-std::max(0.05, noise / 2));
    // An upstream that has long had no queue has more likely become slower.
    const std::chrono::duration<double, std::nano> calm_for = calm_.taken_at - saturated_at_;
    const bool was_healthy = !is_saturated() && calm_for.count() > 64 * std::exp(unloaded_.value());
    if (was_healthy && kept > now.in_flight && rise > -0.1 - noise) unloaded_.learn(now);
    return std::max(kept, ideal(latest));
  }

  double after_probe(double limit, const latency_reading& now) {
    const probe made = *probe_;
    if (!made.is_cut && now.error > 0.2) return give_up_probe(limit);
    const double surprise = unloaded_.surprise(now);
    const double noise = 0.1 + 2 * std::hypot(now.error, latest_.error);

    // Calls that are faster in proportion to the cut may have more of a queue to lose.
    const double if_all_queue = std::min(std::log(latest_.in_flight / now.in_flight), 0.9);
    const double in_proportion = surprise < 0 ? 0 : std::max(0.6, if_all_queue - 0.25);
    const bool may_queue =
        made.is_cut && latest_.of_success() - now.of_success() > std::max(noise, in_proportion);
    const bool is_believed = learn_from_probe(now, may_queue);

    saturation_ = std::max(saturation_ - 1, 0);
    if (made.before.reading.latency - now.latency > (made.is_cut ? 0.1 + noise / 4 : 1.5 * noise)) {
      saturation_ = saturated_for_probes;
      saturated_at_ = now.taken_at;
    }
    if (may_queue && limit >= 1.25) {
      probe_->was_deepened = true;
      latest_ = now;
      recent_ = now.latency;
      return std::floor(limit / 2 + 0.25);
    }

    probe_.reset();
    latest_ = made.before.reading;
    if (made.was_deepened) recent_ = latest_.latency;
    if (made.is_cut) is_confirmed_ = surprise == 0 && !made.was_deepened;
    if (!made.is_cut || !is_believed) return made.limit_before;
    const step by = surprise > 0 ? queued_.value_or(made.before) : made.before;
    if (queued_) queued_->reading.latency = unloaded_.value();  // The next cut starts afresh.
    return surprise == 0 && excess(by) < 0.3 ? made.limit_before : ideal(by);
  }

  // A faster reading is always believed. A slower one may only show that limiters with a longer
  // period have made no probe, so it takes two in a row.
  bool learn_from_probe(const latency_reading& now, bool may_queue) noexcept {
    const double surprise = unloaded_.surprise(now);
    const double before = unloaded_.value();
    bool is_believed = surprise < 0 || (probe_->is_cut && surprise == 0);
    if (is_believed) {
      unloaded_.learn(now, 0.04);
    } else if (probe_->is_cut && !may_queue) {
      is_believed = slower_.has_value();
      if (!slower_ || now.latency < slower_->latency) slower_ = now;
      if (is_believed) unloaded_.learn(*slower_);
    }
    if (is_believed) slower_.reset();

    if (probe_->is_cut && !probe_->was_deepened) may_include_queue_ = false;
    if (surprise < 0 || unloaded_.value() < before - 0.15) may_include_queue_ = true;
    return is_believed;
  }

  // Before any sign of a queue, it takes more to believe in one.
  bool is_slow(const latency_reading& now) const noexcept {
    if (is_saturated() && now.runs_out && now.is_at_limit) return true;
    const double noise = unloaded_.error() + std::min(now.error, 0.1);
    return slowdown() > std::max(0.1, queued_ || is_saturated() ? noise : 2 * noise);
  }

  // Below the limit, an upstream that has become slower is no reason to refuse a call. It has a
  // queue if the latency keeps rising, if calls run out of time, or if the same callers get far
  // less done.
  bool is_overloaded(const latency_reading& now) noexcept {
    if (slowdown() > risen_to_ + 0.2 + std::min(2 * now.error, 0.2)) {
      risen_to_ = slowdown();
      ++rises_;
    }
    if (now.is_at_limit || is_saturated()) return true;
    const double sure_slowdown = slowdown() - 2 * std::hypot(now.error, unloaded_.error());
    const bool are_the_same = now.in_flight >= 8 && now.in_flight < 1.5 * calm_.in_flight;
    return (now.in_flight >= 2 && (rises_ >= 3 || (now.runs_out && sure_slowdown > 0.4))) ||
           (are_the_same && sure_slowdown > 1);
  }

  // It aims at enough of a queue that nothing stands idle. A small limit accepts a longer one, and
  // so grows where a large one shrinks, until limiters that see the same latency have the same
  // size.
  double excess(const step& at) const noexcept {
    const double aimed_slowdown = std::log(1.15 + 0.6 / std::sqrt(at.limit));
    return at.reading.latency - unloaded_.value() - aimed_slowdown -
           std::min(unloaded_.error(), 0.15);
  }

  // A noisy reading moves the limit only a part of the way.
  double ideal(const step& by) const noexcept {
    const double too_slow = excess(by);
    const double certainty =
        std::pow(too_slow / std::hypot(too_slow, 2 * by.reading.error + 1e-6), 2);
    return by.limit * std::exp(-too_slow * std::max(certainty, 0.1));
  }

  static step used(double limit, const latency_reading& now) noexcept {
    return {std::min(limit, 1.05 * now.in_flight + 0.25), now};
  }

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
