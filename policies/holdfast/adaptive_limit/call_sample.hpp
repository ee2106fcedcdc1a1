// The calls that are timed for one reading of the latency. Its user guards it with a lock.
//
// They are chosen as they begin, since the first to end would be the fastest. Latencies are
// averaged as logarithms, so that a few stragglers say little.
#pragma once

#include <holdfast/adaptive_limit/unloaded_latency.hpp>
#include <holdfast/time_span.hpp>

#include <algorithm>
#include <cmath>

namespace holdfast::detail {

class call_sample {
 public:
  enum class ending : unsigned char { success, failure, out_of_time, says_nothing };

  /// `spread` is the variance that the last readings had: noise needs more calls.
  call_sample(bool is_at_limit, double spread) noexcept
      : is_at_limit_(is_at_limit),
        spread_(spread),
        wanted_(static_cast<int>(std::clamp(spread * 400, 8.0, 400.0))) {}

  /// For a probe, which takes every call that begins in a stretch of time.
  call_sample(time_point from, time_point until, double spread) noexcept
      : is_at_limit_(false), spread_(spread), wanted_(400), from_(from), until_(until) {}

  static double log_of(time_span span) noexcept {
    return std::log(static_cast<double>(span.count()) + 20'000);  // Less than 20 µs is all noise.
  }

  bool is_at_limit() const noexcept { return is_at_limit_; }
  bool is_full(time_point now) const noexcept { return begun_ >= wanted_ || now >= until_; }
  bool takes(time_point now) const noexcept { return now >= from_ && !is_full(now); }

  int calls_per_second(time_point now) const noexcept {
    const std::chrono::duration<double> span = now - first_;
    return static_cast<int>(begun_ / std::max(span.count(), 1e-6));
  }

  double peak() const noexcept { return peak_; }
  int size() const noexcept { return begun_; }

  void begin(time_point now, double in_flight) noexcept {
    if (begun_++ == 0) first_ = now;
    in_flight_ += in_flight;
    peak_ = std::max(peak_, in_flight);
    running_since_ += now - first_;
    // Where calls are few it cannot wait for more: neither for long, nor for many round trips.
    const bool has_many_trips =
        begun_ >= 16 && timed_ != 0 && log_of(now - first_) > sum_ / timed_ + 3;
    const bool has_a_trip = begun_ >= std::max(in_flight, 4.0);
    if (has_many_trips || (has_a_trip && now - first_ >= std::chrono::seconds(2))) wanted_ = begun_;
  }

  void end(time_point began, time_point now, ending how) noexcept {
    ++ended_;
    running_since_ -= began - first_;
    if (how == ending::success) add(log_of(now - began), 1);
    if (how == ending::failure || how == ending::out_of_time) ++failed_;
    if (how == ending::out_of_time) ++out_of_time_;
  }

  /// It does not wait for a few stragglers.
  bool is_done(time_point now) const noexcept {
    if (!is_full(now) || ended_ < begun_ - begun_ / 8) return false;
    return ended_ == begun_ || timed_ == 0 || age_of_running(now) > sum_ / timed_ + 1;
  }

  /// Nothing if no call said anything of the latency. Those that still run count with their age,
  /// but as no faster than the others or, with no others, than `usual`.
  std::optional<latency_reading> read(time_point now, double usual) noexcept {
    const int running = begun_ - ended_;
    if (running > 0)
      add(std::max(age_of_running(now), timed_ != 0 ? sum_ / timed_ : usual), running);
    latency_reading reading{.in_flight = in_flight_ / std::max(begun_, 1),
                            .peak = peak_,
                            .taken_at = now,
                            .is_at_limit = is_at_limit_};
    reading.runs_out = 4 * out_of_time_ > timed_;
    reading.is_hopeless = out_of_time_ > std::max(4 * timed_, 2.0);
    if (timed_ == 0) return reading.is_hopeless ? std::optional(reading) : std::nullopt;

    const double mean = sum_ / timed_;
    const double waste =
        std::min(failed_ / timed_, 1.5);  // Bounded, as refusals can come very fast.
    const double variance =
        std::max(squares_ - sum_ * mean, 0.0) / std::max(timed_ - 1, 1.0) + std::min(waste, 0.5);
    spread_ += (variance - spread_) * (timed_ - 1) / (timed_ + 7);
    reading.waste = waste;
    reading.latency = mean + std::log1p(waste);
    reading.error = std::sqrt(std::max(spread_, variance) / (timed_ + failed_));
    return reading;
  }

  double spread() const noexcept { return spread_; }

 private:
  double age_of_running(time_point now) const noexcept {
    return log_of(now - first_ - running_since_ / (begun_ - ended_));
  }

  void add(double latency, int count) noexcept {
    timed_ += count;
    sum_ += latency * count;
    squares_ += latency * latency * count;
  }

  bool is_at_limit_;
  double spread_;
  int wanted_;
  time_point from_ = time_point::min();
  time_point until_ = time_point::max();
  int begun_ = 0;
  int ended_ = 0;
  double timed_ = 0;
  double failed_ = 0;
  double out_of_time_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double in_flight_ = 0;
  double peak_ = 0;
  time_point first_;
  std::chrono::nanoseconds running_since_{};  // The sum, counted from `first_`.
};

}  // namespace holdfast::detail
