#pragma once

#include <holdfast/sync/nested_wait.hpp>
#include <holdfast/sync/permit_pool.hpp>

#include <numeric>

namespace holdfast {

permit_pool::permit_pool(std::size_t permits, std::size_t max_waiting)
    : free_(as_count(permits)),
      max_waiting_(max_waiting),
      line_(std::make_unique<triage_line<permit>>()),
      permits_(permits) {}

permit_pool::permit permit_pool::try_acquire() noexcept {
  std::ptrdiff_t seen = free_.load(std::memory_order_relaxed);
  while (seen > 0) {
    if (free_.compare_exchange_weak(seen, seen - 1)) return permit(this);
  }
  return nullptr;
}

task<result<permit_pool::permit>> permit_pool::acquire() {
  context& ctx = co_await current_context();
  permit granted = try_acquire();
  if (granted) co_return granted;
  {
    const bool is_nested = detail::resource_hold::holds(detail::inner::hold(ctx), permits_);
    const priority level = priority_of(ctx);
    if (level != priority::normal) has_priorities_ = true;
    triage_line<permit>::place place(*line_, mutex_, ctx, granted, is_nested, level);
    detail::nested_wait wait;
    {
      const std::lock_guard lock(mutex_);
      std::ptrdiff_t seen = free_.load();
      while (!free_.compare_exchange_weak(seen, seen > 0 ? seen - 1 : contended)) {
      }
      if (seen > 0) co_return permit(this);
      if (seen != contended) line_->has_caught_up();
      const bool has_room = is_nested ? line_->urgent_size() < max_waiting_ : has_room_for(level);
      const bool may_wait = (has_room || !is_nested) && (line_->empty() || !ctx.is_spare()) &&
                            (has_room || line_->has_one_below(level)) &&
                            wait.begin(detail::inner::hold(ctx), permits_);
      if (!may_wait) co_return failure(errc::bulkhead_full);
      if (!has_room) line_->shed();
      place.join();
    }
    co_await place.wait();
  }
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  if (!granted) co_return failure(errc::bulkhead_full);
  co_return granted;
}

bool permit_pool::has_room_for(priority level) const noexcept {
  if (line_->size() < max_waiting_) return true;
  const int lesser = std::accumulate(holders_.begin(), holders_.begin() + index_of(level), 0);
  return line_->size() - max_waiting_ < static_cast<std::size_t>(lesser);
}

void permit_pool::record(bool was_wasted) {
  const std::lock_guard lock(mutex_);
  line_->record(was_wasted);
}

void permit_pool::resize(std::size_t permits, std::size_t max_waiting) {
  const std::lock_guard lock(mutex_);
  max_waiting_ = max_waiting;
  const std::ptrdiff_t was_free = std::max<std::ptrdiff_t>(free_.exchange(contended), 0);
  const std::ptrdiff_t out = as_count(permits_.capacity.exchange(permits)) - was_free + excess_;
  std::ptrdiff_t left = as_count(permits) - out;
  for (; left > 0 && !line_->empty(); --left) line_->serve().reset(this);
  excess_ = std::max<std::ptrdiff_t>(-left, 0);
  if (left >= 0 && line_->empty()) free_ = left;
}

std::size_t permit_pool::in_use() const {
  const std::lock_guard lock(mutex_);
  return permits_.capacity - available() + static_cast<std::size_t>(excess_);
}

std::size_t permit_pool::available() const noexcept {
  return static_cast<std::size_t>(std::max<std::ptrdiff_t>(free_.load(), 0));
}

std::size_t permit_pool::waiting() const {
  const std::lock_guard lock(mutex_);
  return line_->size();
}

void permit_pool::release() noexcept {
  std::ptrdiff_t seen = free_.load(std::memory_order_relaxed);
  for (;;) {
    while (seen != contended) {
      if (free_.compare_exchange_weak(seen, seen + 1)) return;
    }
    const std::lock_guard lock(mutex_);
    seen = free_.load();
    if (seen != contended) continue;
    if (excess_ > 0) return static_cast<void>(--excess_);
    if (line_->empty()) return free_.store(1);
    return line_->serve().reset(this);
  }
}

permit_pool::~permit_pool() = default;

}  // namespace holdfast
