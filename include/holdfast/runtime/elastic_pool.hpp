// Threads that appear as jobs need them, up to a cap, and leave when idle.
#pragma once

#include <holdfast/core/host.hpp>
#include <holdfast/core/resource_hold.hpp>

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace holdfast::detail {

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

  std::size_t cap() const;
  std::size_t claimed() const;
  void set_cap(std::size_t cap);

  /// Claims a thread, until `release`. False at the cap, or if the system has no more threads.
  bool try_claim() noexcept;
  void release() noexcept;

  /// Runs at once if a thread was claimed for it, else when one is free.
  void post(job work);

  /// Runs `work`, which must call `end_turn`, once a thread can be claimed for it. Such jobs get at
  /// most half the threads, so that they leave room for those that cannot wait.
  void post_in_turn(turn& place, job work);

  /// Lets a job that has not started have any thread, as those in their turns are waiting for it.
  void hurry(turn& place) noexcept;
  void end_turn(const turn& place) noexcept;

  resource& turns() noexcept { return turns_; }

  /// The pool that this thread belongs to, if any.
  HOLDFAST_PER_THREAD static const elastic_pool*& current() noexcept {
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

  bool claim(std::size_t beyond_cap = 0) noexcept;
  void start_turns();
  void start_first_of(intrusive_list<turn>& queue);
  void hand_out(job work);
  void serve();

  mutable std::mutex mutex_;
  std::size_t cap_;
  std::size_t threads_ = 0;
  std::size_t claimed_ = 0;
  std::size_t in_turn_ = 0;
  std::size_t out_of_turn_ = 0;
  resource turns_;
  std::deque<job> jobs_;
  intrusive_list<idler> idle_;
  intrusive_list<turn> waiting_;
  intrusive_list<turn> hurried_;
};

}  // namespace holdfast::detail
