// The count of a breaker's recent calls.
#pragma once

#include <holdfast/environment.hpp>

#include <algorithm>
#include <array>

namespace holdfast::detail {

/// Counts in ten slices of time, and forgets one at a time. Its user guards it with a lock.
class sliding_window {
 public:
  struct tally {
    std::uint64_t calls = 0;
    std::uint64_t failures = 0;
    std::uint64_t slow = 0;
  };

  explicit sliding_window(time_span length) noexcept { set_length(length); }

  /// The counts stay, and the newest slice ends no later than one of the new length would.
  void set_length(time_span length) noexcept {
    const time_span before =
        std::exchange(slice_length_, std::max(length / slice_count, std::chrono::nanoseconds(1)));
    const time_point end = slice_end_;
    if (end != time_point::min() && slice_length_ < before)
      slice_end_ = end - before + slice_length_;
  }

  /// Needs no lock. False, with nothing counted, if the slice has ended.
  bool try_add_success(const environment& env) noexcept {
    if (env.passed(slice_end_.load(std::memory_order_relaxed))) return false;
    successes_.fetch_add(1, std::memory_order_relaxed);
    return true;
  }

  /// Needs no lock: the successes that were added that way, since the last that was not.
  std::uint64_t streak() const noexcept { return successes_.load(std::memory_order_relaxed); }

  /// Gives the totals.
  tally add(const tally& more, time_point now) noexcept {
    slices_.back().calls += successes_.exchange(0);
    slide_to(now);
    slices_.back().calls += more.calls;
    slices_.back().failures += more.failures;
    slices_.back().slow += more.slow;
    tally total;
    for (const tally& each : slices_)
      total = {total.calls + each.calls, total.failures + each.failures, total.slow + each.slow};
    return total;
  }

  /// Counts the latest success as a failure, or adds one if there is none. Gives the totals.
  tally revoke_success(time_point now) noexcept {
    add({}, now);
    const auto has_success = [](const tally& each) { return each.calls > each.failures; };
    const auto latest = std::find_if(slices_.rbegin(), slices_.rend(), has_success);
    if (latest == slices_.rend()) return add({1, 1, 0}, now);
    ++latest->failures;
    return add({}, now);
  }

  void clear() noexcept { slice_end_ = time_point::min(); }

 private:
  static constexpr int slice_count = 10;

  void slide_to(time_point now) noexcept {
    time_point end = slice_end_;
    for (int slid = 0; end <= now && slid < slice_count; ++slid, end = later(end, slice_length_)) {
      std::shift_left(slices_.begin(), slices_.end(), 1);
      slices_.back() = {};
    }
    slice_end_ = end > now ? end : later(now, slice_length_);
  }

  time_span slice_length_;
  std::array<tally, slice_count> slices_{};  // The newest is last.
  std::atomic<time_point> slice_end_{time_point::min()};
  std::atomic<std::uint64_t> successes_{0};  // Of the newest slice, and not yet in it.
};

}  // namespace holdfast::detail
