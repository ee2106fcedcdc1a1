// Threads that appear as jobs need them, up to a cap, and leave when idle.
#pragma once

#include <holdfast/core/lineage.hpp>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace holdfast::detail {

using job = std::function<void()>;

/// Never destroyed, as its threads are detached.
class elastic_pool {
 public:
  /// A job's place in the queue for threads. It must live until `end_turn`.
  class turn : public plain_list_hook {
   public:
    /// For the job itself: whether it runs beside the turns, and not in one.
    bool is_hurried() const noexcept { return is_hurried_; }

   private:
    friend elastic_pool;
    job work_;  // Set while it is queued.
    bool is_hurried_ = false;
    bool has_started_ = false;
  };

  explicit elastic_pool(std::size_t cap) : cap_(cap), turns_(half_of(cap)) {}

  std::size_t cap() const {
    const std::lock_guard lock(mutex_);
    return cap_;
  }

  void set_cap(std::size_t cap) {
    const std::lock_guard lock(mutex_);
    cap_ = cap;
    turns_.capacity = half_of(cap);
    start_turns();
  }

  /// Claims a thread, until `release`. False at the cap, or if the system has no more threads.
  bool try_claim() noexcept {
    const std::lock_guard lock(mutex_);
    return claim();
  }

  void release() noexcept {
    const std::lock_guard lock(mutex_);
    --claimed_;
    start_turns();
  }

  /// Runs at once if a thread was claimed for it, else when one is free.
  void post(job work) {
    const std::lock_guard lock(mutex_);
    hand_out(std::move(work));
  }

  /// Runs `work`, which must call `end_turn`, once a thread can be claimed for it. Such jobs get at
  /// most half the threads, so that they leave room for those that cannot wait.
  void post_in_turn(turn& place, job work) {
    const std::lock_guard lock(mutex_);
    place.work_ = std::move(work);
    (place.is_hurried_ ? hurried_ : waiting_).push_back(place);
    start_turns();
  }

  /// Lets a job that has not started have any thread, as those in their turns are waiting for it.
  void hurry(turn& place) noexcept {
    const std::lock_guard lock(mutex_);
    if (place.has_started_ || std::exchange(place.is_hurried_, true) || !place.work_) return;
    hurried_.splice(hurried_.end(), waiting_, waiting_.iterator_to(place));
    start_turns();
  }

  void end_turn(const turn& place) noexcept {
    const std::lock_guard lock(mutex_);
    --claimed_;
    if (!place.is_hurried_) --in_turn_;
    start_turns();
  }

  resource& turns() noexcept { return turns_; }

  /// The pool that this thread belongs to, if any.
  static const elastic_pool*& current() noexcept {
    thread_local constinit const elastic_pool* pool = nullptr;
    return pool;
  }

 private:
  static constexpr std::chrono::seconds idle_time{10};

  struct idler : plain_list_hook {
    std::condition_variable woken;
    bool is_idle = true;
  };

  static std::size_t half_of(std::size_t cap) noexcept { return cap - cap / 2; }

  bool claim() noexcept {
    if (claimed_ >= cap_) return false;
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

  void start_turns() {
    while (!hurried_.empty() && claim()) start_first_of(hurried_);
    for (; !waiting_.empty() && in_turn_ < turns_.capacity && claim(); ++in_turn_) {
      start_first_of(waiting_);
    }
  }

  void start_first_of(intrusive_list<turn>& queue) {
    turn& first = queue.front();
    queue.pop_front();
    first.has_started_ = true;
    hand_out(std::exchange(first.work_, nullptr));
  }

  // To the thread that has been idle for the shortest time, so that the others can leave.
  void hand_out(job work) {
    jobs_.push_back(std::move(work));
    if (idle_.empty()) return;
    idler& newest = idle_.back();
    idle_.pop_back();
    newest.is_idle = false;
    newest.woken.notify_one();
  }

  void serve() {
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

  mutable std::mutex mutex_;
  std::size_t cap_;
  std::size_t threads_ = 0;
  std::size_t claimed_ = 0;
  std::size_t in_turn_ = 0;
  resource turns_;
  std::deque<job> jobs_;
  intrusive_list<idler> idle_;
  intrusive_list<turn> waiting_;
  intrusive_list<turn> hurried_;
};

}  // namespace holdfast::detail
