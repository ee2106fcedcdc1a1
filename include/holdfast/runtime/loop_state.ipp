#pragma once

#include <holdfast/runtime/background.hpp>
#include <holdfast/runtime/loop_state.hpp>
#include <holdfast/runtime/timer_service.hpp>
#include <holdfast/task.hpp>

namespace holdfast::detail {

HOLDFAST_PER_THREAD loop_state& loop_state::of(const asio::any_io_executor& executor) {
  // Asio looks a service up under a lock. Until some context goes, no other can have its address.
  thread_local constinit loop_state* last = nullptr;
  thread_local constinit const void* last_owner = nullptr;
  thread_local constinit std::uint64_t last_shutdowns = 0;
  asio::execution_context& owner = asio::query(executor, asio::execution::context);
  if (&owner == last_owner && shutdowns.load() == last_shutdowns) return *last;

  // Services shut down newest first. The strands must go after the calls have been closed, as
  // until then another thread may be posting to one.
  if (!asio::has_service<loop_state>(owner)) strand_over(executor);
  last_shutdowns = shutdowns.load();
  last = &asio::use_service<loop_state>(owner);
  const std::lock_guard lock(last->mutex_);
  last_owner = last->is_shut_down_ ? nullptr : &owner;
  return *last;
}

bool loop_state::add(listed_call& call, std::shared_ptr<void> owner) {
  const std::lock_guard lock(mutex_);
  if (is_shut_down_) return false;
  call.self_ = std::move(owner);
  calls_.push_back(call);
  return true;
}

std::shared_ptr<void> loop_state::remove(listed_call& call) noexcept {
  const std::lock_guard lock(mutex_);
  calls_.erase(calls_.iterator_to(call));
  return std::move(call.self_);
}

timer_queue& loop_state::timers(asio::io_context* loop) {
  if (loop == nullptr) return library_timers();
  if (timers_.load() == nullptr) timers_ = &timer_service::of(*loop);
  return *timers_;
}

asio::any_io_executor loop_state::borrow_strand(asio::io_context& loop) {
  std::unique_lock lock(mutex_);
  if (spare_strands_.empty()) {
    spare_strands_.reserve(most_spare_strands);
    lock.unlock();
    return strand_over(loop.get_executor());
  }
  asio::any_io_executor spare = std::move(spare_strands_.back());
  spare_strands_.pop_back();
  return spare;
}

void loop_state::give_back(asio::any_io_executor strand) noexcept {
  const std::lock_guard lock(mutex_);
  if (is_shut_down_ || spare_strands_.size() == most_spare_strands) return;
  spare_strands_.push_back(std::move(strand));
}

// All are stopped before any is destroyed, so that their workers wind down side by side.
// Destroying a call's frames joins its borrowed worker, before its handler is destroyed.
void loop_state::shutdown() {
  {
    const std::lock_guard lock(mutex_);
    is_shut_down_ = true;
    spare_strands_.clear();
  }
  ++shutdowns;
  for (listed_call& call : calls_) call.close();
  while (!calls_.empty()) remove(calls_.front());
}

}  // namespace holdfast::detail

void holdfast::declare_single_threaded(asio::io_context& loop) {
  detail::loop_state::of(loop.get_executor()).has_one_thread = true;
}
