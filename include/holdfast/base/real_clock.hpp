// The steady clock, with a cheap answer to "has this time come?".
#pragma once

#include <holdfast/time_span.hpp>

#include <atomic>
#include <ctime>

namespace holdfast::detail {

class real_clock {
 public:
  static time_point now() noexcept { return std::chrono::steady_clock::now(); }

  /// Reads the clock for a timer. Whoever that timer wakes finds that its time has `passed`.
  static time_point now_for_timers() noexcept {
    const time_point time = now();
    time_point known = fired_until.load(std::memory_order_relaxed);
    while (known < time && !fired_until.compare_exchange_weak(known, time)) {
    }
    return time;
  }

  static bool passed(time_point time) noexcept {
    if (time <= fired_until.load(std::memory_order_relaxed)) return true;
    return !is_far_off(time) && now() >= time;
  }

 private:
  // Linux's coarse clock is the steady clock as of the last kernel tick, at a fifth of the cost.
  // Ticks come every 10 ms or sooner, so the margin covers 25 of them missed in a row.
  static bool is_far_off([[maybe_unused]] time_point time) noexcept {
#ifdef CLOCK_MONOTONIC_COARSE
    using namespace std::chrono;
    constexpr milliseconds margin{250};
    timespec tick{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &tick);
    return seconds(tick.tv_sec) + nanoseconds(tick.tv_nsec) + margin < time.time_since_epoch();
#else
    return false;
#endif
  }

  HOLDFAST_ONE_COPY static inline constinit std::atomic<time_point> fired_until{time_point::min()};
};

}  // namespace holdfast::detail
