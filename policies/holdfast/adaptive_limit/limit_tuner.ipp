#pragma once

#include <holdfast/adaptive_limit/limit_tuner.hpp>

namespace holdfast::detail {

void limit_tuner::set_bounds(bounds within) {
  const std::lock_guard lock(mutex_);
  bounds_ = within;
  resize(limit_);
  start_sample(was_full_);
}

// At the limit, only the calls that begin near it show what the limit does.
limit_tuner::ticket limit_tuner::begin(time_point now, std::size_t in_flight) {
  const std::lock_guard lock(mutex_);
  const auto count = static_cast<double>(in_flight);
  if (!sample_.is_full() && (!sample_.is_at_limit() || count >= 0.9 * size_ - 0.5)) {
    sample_.begin(now, count);
    passed_over_ = 0;
    return {number_, now};
  }
  if (!sample_.is_full()) ++below_limit_;
  if (sample_.is_done(now)) conclude(now);

  // The load has gone, or some of the timed calls hang while the others come and go.
  if (++passed_over_ > 8 * (size_ + sample_.size()))
    sample_.size() >= 4 ? conclude(now) : start_sample(false);
  return {};
}

void limit_tuner::end(const ticket& timed, time_point now, call_sample::ending how) {
  const std::lock_guard lock(mutex_);
  if (timed.sample != number_) return;
  // A caller who left before the upstream could have answered says nothing of it.
  const bool was_hurried = how == call_sample::ending::out_of_time && search_.usual_success() &&
                           call_sample::log_of(now - timed.began) < *search_.usual_success() + 0.3;
  sample_.end(timed.began, now, was_hurried ? call_sample::ending::says_nothing : how);
  if (sample_.is_done(now)) conclude(now);
}

void limit_tuner::note_full() {
  if (was_full_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex_);
  // The very first calls are worth waiting for, as they had the upstream to themselves.
  if (!sample_.is_at_limit() && number_ != 1) start_sample(true);
  was_full_ = true;
}

void limit_tuner::conclude(time_point now) {
  std::optional<latency_reading> reading = sample_.read(now);
  if (reading && was_full_ && !reading->is_at_limit) reading->peak = 0;  // It shows no room.

  // The first sample that the load has left unfilled is mostly of the overload that is over.
  const bool is_sparse = below_limit_ > 2 * (size_ + sample_.size());
  if (!std::exchange(was_sparse_, is_sparse) && is_sparse) {
    search_.give_up_cut();
  } else if (reading) {
    resize(search_.next(limit_, *reading, bounds_.least));
  }
  const bool has_room = !was_full_ && sample_.peak() < 0.5 * size_;
  const int timed = sample_.size();
  start_sample(was_full_ || search_.is_cutting());
  if (has_room) to_skip_ = 32 * timed;  // Timing costs more than all the rest.
}

void limit_tuner::start_sample(bool is_at_limit) {
  sample_ = {is_at_limit, sample_.spread()};
  ++number_;
  passed_over_ = below_limit_ = 0;
  to_skip_ = 0;
  was_full_ = false;
}

void limit_tuner::resize(double limit) {
  limit_ = std::clamp<double>(limit, bounds_.least, bounds_.most);
  size_ = static_cast<int>(std::ceil(limit_ - 0.25));
}

}  // namespace holdfast::detail
