// A condition variable for tasks, with its mutex.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/task.hpp>

namespace holdfast {

/// Lock it to change what the tasks wait for, and notify before unlocking.
class task_condition {
 public:
  void lock() { mutex_.lock(); }
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() noexcept { mutex_.unlock(); }

  /// For `std::unique_lock<std::mutex>`, or to guard a `task_line`.
  operator std::mutex&() noexcept { return mutex_; }

  void notify_all() noexcept {
    for (waiter& each : waiters_) each.woken.set();
  }

  /// Waits until `is_met()`, which it calls under the lock. False if the task is stopped first,
  /// or `until` comes. The condition must outlive the task.
  template <std::predicate IsMet>
  task<bool> wait(IsMet is_met, time_point until = time_point::max()) {
    context& ctx = co_await current_context();
    for (;;) {
      waiter self(*this, ctx);
      if (self.enlist_unless(is_met)) co_return true;
      if (ctx.stop_requested() || ctx.env().passed(until)) co_return false;
      const detail::timer alarm(detail::inner::timers(ctx), until, detail::timer_kind::sleep,
                                self.woken.setter());
      const detail::stop_watch watch(detail::inner::scope(ctx), self.woken.setter());
      co_await self.woken.wait();
    }
  }

 private:
  struct waiter : detail::plain_list_hook, detail::pinned {
    waiter(task_condition& on, context& ctx) noexcept
        : condition(on), woken(detail::event_in(ctx)) {}

    ~waiter() {
      if (!is_listed) return;
      const std::lock_guard lock(condition);
      condition.waiters_.erase(condition.waiters_.iterator_to(*this));
    }

    template <std::predicate IsMet>
    bool enlist_unless(IsMet& is_met) {
      const std::lock_guard lock(condition);
      if (is_met()) return true;
      condition.waiters_.push_back(*this);
      is_listed = true;
      return false;
    }

    task_condition& condition;
    detail::event woken;
    bool is_listed = false;
  };

  detail::brief_mutex mutex_;
  detail::intrusive_list<waiter> waiters_;
};

}  // namespace holdfast
