// Whether a call that ran out of time shows a fault of the upstream, or only a caller in a hurry.
#pragma once

#include <holdfast/time_span.hpp>

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace holdfast::detail {

/// A timeout is in doubt if the upstream had less time than it has lately needed for a success.
/// The next success acquits it. If none comes, the upstream hangs after all, and the doubts count.
/// Its user guards it with a lock.
class timeout_judge {
 public:
  explicit timeout_judge(time_span window) noexcept : window_(window) {}

  void set_window(time_span window) noexcept { window_ = window; }

  /// Whether `time` is clearly more than `than`.
  static bool is_longer(time_span time, time_span than) noexcept { return time - time / 5 > than; }

  // These three need no lock.
  bool is_cold() const noexcept { return slowest_.load(std::memory_order_relaxed) < time_span(); }
  bool has_doubts() const noexcept { return is_doubting_.load(std::memory_order_relaxed); }
  bool is_news(time_span took, time_point now) const noexcept {
    return took > slowest_.load(std::memory_order_relaxed) ||
           now >= ages_at_.load(std::memory_order_relaxed);
  }

  /// A success is remembered for half a window to a whole one, and until there is another.
  void learn(time_span took, time_point now) noexcept {
    if (now >= ages_at_.load()) {
      slowest_before_ = slowest_.exchange(took);
      ages_at_ = later(now, window_ / 2);
    }
    slowest_ = std::max(slowest_.load(), took);
  }

  void acquit() noexcept {
    is_doubting_ = false;
    doubts_ = 0;
  }

  /// Before the first success, the call in flight with the most time is the scout: shorter timeouts
  /// await its outcome.
  void consider_scout(const void* call, time_span allowed) noexcept {
    if (scout_ != nullptr && !is_longer(allowed, scout_allowed_)) return;
    scout_ = call;
    scout_allowed_ = allowed;
  }

  /// Says whether it was the scout.
  bool dismiss(const void* call) noexcept {
    return scout_ == call && std::exchange(scout_, nullptr) != nullptr;
  }

  // The margin keeps equal limits equal on a real clock.
  bool is_in_doubt(time_span allowed) const noexcept {
    if (is_cold()) return scout_ != nullptr && is_longer(scout_allowed_, allowed);
    const time_span needed = std::max(slowest_.load(), slowest_before_);
    return allowed < needed - needed / 64;
  }

  /// The failures that a timeout stands for: none, itself, or also the doubts before it.
  std::uint64_t weigh(time_span allowed, bool was_scout, std::uint64_t successes,
                      time_point now) noexcept {
    if (!is_in_doubt(allowed)) return 1 + (was_scout && is_cold() ? std::exchange(doubts_, 0) : 0);
    if (!is_doubting_.exchange(true)) doubted_since_ = now;
    ++doubts_;
    return now - doubted_since_ < telling_silence(successes) ? 0 : std::exchange(doubts_, 0);
  }

 private:
  // Ten times the usual gap between successes.
  time_span telling_silence(std::uint64_t successes) const noexcept {
    const std::uint64_t part = is_cold() ? 10 : std::clamp<std::uint64_t>(successes / 10, 1, 10);
    return window_ / static_cast<int>(part);
  }

  time_span window_;
  std::atomic<time_span> slowest_{std::chrono::nanoseconds(-1)};
  time_span slowest_before_;
  std::atomic<time_point> ages_at_{time_point::min()};
  const void* scout_ = nullptr;  // Compared, never used.
  time_span scout_allowed_;
  std::atomic<bool> is_doubting_{false};
  std::uint64_t doubts_ = 0;
  time_point doubted_since_;
};

}  // namespace holdfast::detail
