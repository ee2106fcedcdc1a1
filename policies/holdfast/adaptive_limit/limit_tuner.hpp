// Decides which calls are timed and when probes are made, and turns the readings into a limit. Any
// thread may use it.
//
// Probes begin at multiples of a period on the calendar clock. So limiters in different processes
// make them together, though they know nothing of each other.
#pragma once

#include <holdfast/adaptive_limit/call_sample.hpp>
#include <holdfast/adaptive_limit/limit_search.hpp>
#include <holdfast/environment.hpp>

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
  void set_bounds(bounds within);

  /// For each call that has its permit: if true, call `begin`. Threads may lose counts to each
  /// other.
  HOLDFAST_HOT bool is_due() noexcept {
    const int left = to_skip_.load(std::memory_order_relaxed);
    if (left > 0) to_skip_.store(left - 1, std::memory_order_relaxed);
    return left <= 0;
  }

  // Each of these may change the limit.
  ticket begin(const environment& env, std::size_t in_flight);
  void end(const environment& env, const ticket& timed, call_sample::ending how);

  /// Says that a call has found no permit free. It may change the limit too.
  void note_full();

 private:
  void conclude(const environment& env, time_point now);
  void plan_probe(const environment& env, time_point now);
  void follow_probes(const environment& env, time_point now);
  time_span round_trip() const noexcept;
  void start_probe(time_point began);
  void start_sample(bool is_at_limit);
  void resize(double limit);

  std::atomic<int> size_;
  std::atomic<int> to_skip_{0};
  std::atomic<bool> was_full_{false};  // Since the sample was started.
  std::atomic<bool> is_probing_{false};

  std::mutex mutex_;  // Guards the rest.
  bounds bounds_;
  double limit_;
  limit_search search_;
  call_sample sample_{false, 0.02};
  std::uint64_t last_number_ = 1;
  std::uint64_t sample_number_ = 1;
  int passed_over_ = 0;  // Calls that have begun since the sample last grew.
  int below_limit_ = 0;  // Those that it has had room for, but that began too far below the limit.
  bool was_sparse_ = false;

  std::optional<call_sample> probe_;  // Meanwhile `sample_` takes no calls.
  environment probe_env_;
  double limit_before_probe_ = 0;
  std::uint64_t probe_number_ = 0;
  time_point probe_ends_;  // Even if its calls hang.
  time_point probe_at_ = time_point::max();
};

}  // namespace holdfast::detail
