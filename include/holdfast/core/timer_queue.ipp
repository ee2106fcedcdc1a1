#pragma once

#include <holdfast/core/timer_queue.hpp>

namespace holdfast::detail {

timer::timer(timer_queue& queue, time_point due, timer_kind kind, callback on_due)
    : queue_(queue), due_(due), on_due_(on_due), kind_(kind) {
  if (due == time_point::max()) return;
  const std::lock_guard lock(queue.mutex_);
  // Most timers are the latest so far, which the hint makes constant time.
  const auto& timers = queue.timers_;
  const auto place =
      timers.empty() || !(*this < *timers.rbegin()) ? timers.end() : timers.upper_bound(*this);
  queue.timers_.insert_before(place, *this);
  try {
    queue.added(*this);
  } catch (...) {
    queue.unlink(*this);
    throw;
  }
}

timer::~timer() {
  const std::lock_guard lock(queue_.mutex_);
  if (is_linked()) queue_.unlink(*this);
}

void timer_queue::fire_until(time_point now) noexcept {
  while (!timers_.empty() && next_due() <= now) {
    timer& node = *timers_.begin();
    unlink(node);
    node.on_due_();
  }
}

void timer_queue::fire_one(time_point now, std::uint64_t draw) noexcept {
  std::uint64_t due = 0;
  for (auto each = timers_.begin(); each != timers_.end() && each->due_ <= now; ++each) ++due;
  timer& node = *std::next(timers_.begin(), static_cast<std::ptrdiff_t>(draw % due));
  unlink(node);
  node.on_due_();
}

void timer_queue::unlink(timer& node) noexcept {
  timers_.erase(timers_.iterator_to(node));
  removed(node);
}

}  // namespace holdfast::detail
