// Every sleep and deadline is an intrusive node in a queue that one clock drives.
#pragma once

#include <holdfast/core/event.hpp>
#include <holdfast/time_span.hpp>

#include <boost/intrusive/set.hpp>

#include <mutex>

namespace holdfast::detail {

class timer_queue;

/// Virtual time moves for a sleep, may move for a deadline, and never moves for a chore.
enum class timer_kind : unsigned char { sleep, deadline, chore };

/// Calls `on_due` once, under the queue's lock: it may post work, and never runs a user's code.
/// That lock is why the callback cannot still be running once the destructor has returned.
class timer : public boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>>,
              pinned {
 public:
  timer(timer_queue& queue, time_point due, timer_kind kind, callback on_due);
  ~timer();

  timer_kind kind() const noexcept { return kind_; }
  friend bool operator<(const timer& a, const timer& b) noexcept { return a.due_ < b.due_; }

 private:
  friend timer_queue;

  timer_queue& queue_;
  time_point due_;
  callback on_due_;
  timer_kind kind_;
};

class timer_queue : pinned {
 protected:
  timer_queue() = default;
  ~timer_queue() = default;

  // Those below are called with `mutex_` held.
  virtual void added(const timer& node) = 0;
  virtual void removed(const timer& node) noexcept = 0;

  /// `time_point::max()` if the queue is empty.
  time_point next_due() const noexcept {
    return timers_.empty() ? time_point::max() : timers_.begin()->due_;
  }

  /// Timers due together fire in the order in which they were set.
  void fire_until(time_point now) noexcept;

  /// Fires one of the timers that are due by `now`, chosen by `draw`. There must be one.
  void fire_one(time_point now, std::uint64_t draw) noexcept;

  mutable std::mutex mutex_;

 private:
  friend timer;

  void unlink(timer& node) noexcept;

  boost::intrusive::multiset<timer, boost::intrusive::constant_time_size<false>> timers_;
};

}  // namespace holdfast::detail
