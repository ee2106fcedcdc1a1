// Decides which calls are timed, and turns their readings into a limit. Any thread may use it.
#pragma once

#include <holdfast/adaptive_limit/call_sample.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace holdfast::detail {

class limit_tuner : pinned {
 public:
  struct bounds {
    int least;
    int most;
  };

  struct ticket {
    std::uint64_t sample = 0;  ///< Zero for a call that is not timed.
    time_point began{};
  };

  limit_tuner(int initial, bounds within) noexcept
      : size_(initial), bounds_(within), limit_(initial) {}

  int limit() const noexcept { return size_; }
  HOLDFAST_DECL void set_bounds(bounds within);

  /// For each call that has its permit: if true, call `begin`. Threads may lose counts to each
  /// other.
  HOLDFAST_HOT bool is_due() noexcept {
    const int left = to_skip_.load(std::memory_order_relaxed);
    if (left > 0) to_skip_.store(left - 1, std::memory_order_relaxed);
    return left <= 0;
  }

  // Each of these may change the limit.
  HOLDFAST_DECL ticket begin(time_point now, std::size_t in_flight);
  HOLDFAST_DECL void end(const ticket& timed, time_point now, call_sample::ending how);

  /// Says that a call has found no permit free.
  HOLDFAST_DECL void note_full();

 private:
  HOLDFAST_DECL void conclude(time_point now);
  HOLDFAST_DECL void start_sample(bool is_at_limit);
  HOLDFAST_DECL void resize(double limit);

  std::atomic<int> size_;
  std::atomic<int> to_skip_{0};
  std::atomic<bool> was_full_{false};  // Since the sample was started.

  std::mutex mutex_;  // Guards the rest.
  bounds bounds_;
  double limit_;
  limit_search search_;
  call_sample sample_{false, 0.02};
  std::uint64_t number_ = 1;
  int passed_over_ = 0;  // Calls that have begun since the sample last grew.
  int below_limit_ = 0;  // Those that it has had room for, but that began too far below the limit.
  bool was_sparse_ = false;
};

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/adaptive_limit/limit_tuner.ipp>
#endif
