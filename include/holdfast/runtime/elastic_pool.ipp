#pragma once

#include <holdfast/runtime/elastic_pool.hpp>

namespace holdfast::detail {

std::size_t elastic_pool::claimed() const {
  const std::lock_guard lock(mutex_);
  return claimed_;
}

std::size_t elastic_pool::cap() const {
  const std::lock_guard lock(mutex_);
  return cap_;
}

void elastic_pool::set_cap(std::size_t cap) {
  const std::lock_guard lock(mutex_);
  cap_ = cap;
  turns_.capacity = half_of(cap);
  start_turns();
}

bool elastic_pool::try_claim() noexcept {
  const std::lock_guard lock(mutex_);
  return claim();
}

void elastic_pool::release() noexcept {
  const std::lock_guard lock(mutex_);
  --claimed_;
  start_turns();
}

void elastic_pool::post(job work) {
  const std::lock_guard lock(mutex_);
  hand_out(std::move(work));
}

void elastic_pool::post_in_turn(turn& place, job work) {
  const std::lock_guard lock(mutex_);
  place.work_ = std::move(work);
  (place.is_hurried_ ? hurried_ : waiting_).push_back(place);
  start_turns();
}

void elastic_pool::hurry(turn& place) noexcept {
  const std::lock_guard lock(mutex_);
  if (place.has_started_ || std::exchange(place.is_hurried_, true) || !place.work_) return;
  hurried_.splice(hurried_.end(), waiting_, waiting_.iterator_to(place));
  start_turns();
}

void elastic_pool::end_turn(const turn& place) noexcept {
  const std::lock_guard lock(mutex_);
  --claimed_;
  --(place.is_hurried_ ? out_of_turn_ : in_turn_);
  start_turns();
}

bool elastic_pool::claim(std::size_t beyond_cap) noexcept {
  if (claimed_ >= cap_ && claimed_ - cap_ >= beyond_cap) return false;
  if (claimed_ == threads_) {
    try {
      std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {
      return false;
    }
    ++threads_;
  }
  ++claimed_;
  return true;
}

void elastic_pool::start_turns() {
  // Every thread may be waiting for a hurried job, so one of those may pass the cap.
  for (; !hurried_.empty() && claim(out_of_turn_ == 0 ? 1 : 0); ++out_of_turn_) {
    start_first_of(hurried_);
  }
  for (; !waiting_.empty() && in_turn_ < turns_.capacity && claim(); ++in_turn_) {
    start_first_of(waiting_);
  }
}

void elastic_pool::start_first_of(intrusive_list<turn>& queue) {
  turn& first = queue.front();
  queue.pop_front();
  first.has_started_ = true;
  hand_out(std::exchange(first.work_, nullptr));
}

// To the thread that has been idle for the shortest time, so that the others can leave.
void elastic_pool::hand_out(job work) {
  jobs_.push_back(std::move(work));
  if (idle_.empty()) return;
  idler& newest = idle_.back();
  idle_.pop_back();
  newest.is_idle = false;
  newest.woken.notify_one();
}

void elastic_pool::serve() {
  current() = this;
  std::unique_lock lock(mutex_);
  for (;;) {
    while (!jobs_.empty()) {
      job next = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      std::exchange(next, nullptr)();
      lock.lock();
    }
    idler self;
    idle_.push_back(self);
    if (self.woken.wait_for(lock, idle_time, [&] { return !self.is_idle; })) continue;
    idle_.erase(idle_.iterator_to(self));
    if (threads_ > claimed_) break;
  }
  --threads_;
}

}  // namespace holdfast::detail
