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
#include <bit>
#include <cstdint>
#include <mutex>
#include <utility>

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

  void set_bounds(bounds within) {
    const std::lock_guard lock(mutex_);
    bounds_ = within;
    probe_.reset();
    is_probing_ = false;
    resize(search_.give_up_probe(limit_));
    start_sample(was_full_);
  }

  /// For each call that has its permit: if true, call `begin`. Threads may lose counts to each
  /// other.
  HOLDFAST_HOT bool is_due() noexcept {
    const int left = to_skip_.load(std::memory_order_relaxed);
    if (left > 0) to_skip_.store(left - 1, std::memory_order_relaxed);
    return left <= 0;
  }

  // Each of these may change the limit.

  ticket begin(const environment& env, std::size_t in_flight) {
    const time_point now = env.now();
    const auto count = static_cast<double>(in_flight);
    const std::lock_guard lock(mutex_);
    follow_probes(env, now);
    if (probe_) {
      if (!probe_->takes(now)) return {};
      probe_->begin(now, count);
      return {probe_number_, now};
    }

    // At the limit, only the calls that begin near it show what the limit does.
    if (sample_.takes(now) && (!sample_.is_at_limit() || count >= 0.9 * size_ - 0.5)) {
      sample_.begin(now, count);
      passed_over_ = 0;
      return {sample_number_, now};
    }
    if (sample_.takes(now)) ++below_limit_;
    if (sample_.is_done(now)) conclude(env, now);

    // The load has gone, or some of the timed calls hang while the others come and go.
    if (++passed_over_ > 8 * (size_ + sample_.size()))
      sample_.size() >= 4 ? conclude(env, now) : start_sample(false);
    return {};
  }

  void end(const environment& env, const ticket& timed, call_sample::ending how) {
    const time_point now = env.now();
    const std::lock_guard lock(mutex_);
    // A caller who left before the upstream could have answered says nothing of it.
    if (how == call_sample::ending::out_of_time &&
        call_sample::log_of(now - timed.began) < search_.usual_success()) {
      how = call_sample::ending::says_nothing;
    }
    if (timed.sample == sample_number_) sample_.end(timed.began, now, how);
    if (timed.sample == probe_number_ && probe_) probe_->end(timed.began, now, how);
    follow_probes(env, now);
    if (!probe_ && timed.sample == sample_number_ && sample_.is_done(now)) conclude(env, now);
  }

  /// Says that a call has found no permit free. It may change the limit too.
  void note_full() {
    if (was_full_.load(std::memory_order_relaxed) && !is_probing_) return;
    const std::lock_guard lock(mutex_);
    // If calls that hang hold all of a probe's permits, only refusals come.
    if (probe_) return follow_probes(probe_env_, probe_env_.now());
    // The very first calls are worth waiting for, as they had the upstream to themselves.
    if (!sample_.is_at_limit() && sample_number_ != 1) start_sample(true);
    was_full_ = true;
  }

 private:
  void conclude(const environment& env, time_point now) {
    std::optional<latency_reading> reading = sample_.read(now, search_.usual_success());
    if (reading && was_full_ && !reading->is_at_limit) reading->peak = 0;  // It shows no room.

    // The first sample that the load has left unfilled is mostly of the overload that is over.
    const bool is_sparse = below_limit_ > 2 * (size_ + sample_.size());
    const bool is_outdated = !std::exchange(was_sparse_, is_sparse) && is_sparse;
    if (reading && !is_outdated) resize(search_.next(limit_, *reading, bounds_.least));

    // Timing costs more than all the rest, so where calls are many and have room it times few.
    const bool has_room = !was_full_ && sample_.peak() < 0.5 * size_ && search_.is_calm();
    const int to_skip =
        has_room ? sample_.size() * std::min(sample_.calls_per_second(now) / 4000, 32) : 0;
    start_sample(was_full_);
    to_skip_ = to_skip;
    probe_at_ = time_point::max();
    if (to_skip == 0) plan_probe(env, now);
  }

  // The period comes from the latency, which all the limiters see alike. It is a power of two, so
  // those that differ still share every other probe.
  void plan_probe(const environment& env, time_point now) {
    if (!search_.may_probe()) return;
    constexpr std::uint64_t half_a_minute = std::uint64_t{1} << 35U;
    std::uint64_t nanoseconds =
        std::bit_ceil(static_cast<std::uint64_t>(16 * round_trip().count()));
    if (nanoseconds > half_a_minute && search_.is_probe_urgent()) nanoseconds /= 2;
    const std::chrono::nanoseconds period(nanoseconds);
    probe_at_ = later(now, period - env.since_1970() % period);
  }

  void follow_probes(const environment& env, time_point now) {
    if (now >= probe_at_) {
      is_probing_ = true;
      probe_env_ = env;
      limit_before_probe_ = limit_;
      resize(search_.begin_probe(limit_));
      start_probe(std::exchange(probe_at_, time_point::max()));
    }
    if (!probe_ || (!probe_->is_done(now) && now < probe_ends_)) return;

    const double usual = search_.usual_success();
    const std::optional<latency_reading> reading = probe_->read(now, usual);
    resize(reading ? search_.next(limit_, *reading, bounds_.least) : search_.give_up_probe(limit_));
    if (search_.is_probing()) return start_probe(now);
    probe_.reset();
    is_probing_ = false;
    const bool is_outdated =
        limit_ != limit_before_probe_ || search_.usual_success() < usual - 0.15;
    if (is_outdated) start_sample(was_full_);
    plan_probe(env, now);
  }

  // Where latencies vary, many calls take far longer than the typical one.
  time_span round_trip() const noexcept {
    const double typical = search_.recent_success() + 0.75 * std::min(sample_.spread(), 2.0);
    return std::min<time_span>(std::chrono::duration<double, std::nano>(std::exp(typical)),
                               std::chrono::hours(24));
  }

  // The calls that begin first still meet the queue.
  void start_probe(time_point began) {
    const time_span trip = round_trip();
    probe_.emplace(later(began, trip * 0.75), later(began, trip * 2), sample_.spread());
    probe_number_ = ++last_number_;
    probe_ends_ = later(began, trip * 6);
  }

  void start_sample(bool is_at_limit) {
    sample_ = {is_at_limit, sample_.spread()};
    sample_number_ = ++last_number_;
    passed_over_ = below_limit_ = 0;
    to_skip_ = 0;
    was_full_ = false;
  }

  void resize(double limit) {
    limit_ = std::clamp<double>(limit, bounds_.least, bounds_.most);
    size_ = static_cast<int>(std::ceil(limit_ - 0.25));
  }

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
