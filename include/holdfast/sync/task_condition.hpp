// A condition variable for tasks, with its mutex.
#pragma once

#include <holdfast/core/task.hpp>
#include <holdfast/core/event.hpp>

namespace holdfast {

/// Lock it to change what the tasks wait for, and notify before unlocking.
class task_condition : public std::mutex {
 public:
  void notify_all() noexcept {
    for (waiter& each : waiters_) each.woken.set();
  }

  /// Waits until `is_met()`, which it calls under the lock. False if the task is stopped first,
  /// or `until` comes. The condition must outlive the task.
  template <std::predicate IsMet>
  task<bool> wait(IsMet is_met, time_point until = time_point::max()) {
    context& ctx = co_await current_context();
    detail::stop_scope& scope = ctx.scope();
    for (;;) {
      waiter self(*this, ctx);
      if (self.enlist_unless(is_met)) co_return true;
      if (ctx.stop_requested() || scope.env().passed(until)) co_return false;
      const detail::timer alarm(scope.where().timers(scope.env()), until, detail::timer_kind::sleep,
                                self.woken.setter());
      const detail::stop_watch watch(scope, self.woken.setter());
      co_await self.woken.wait();
    }
  }

 private:
  struct waiter : detail::plain_list_hook, detail::pinned {
    waiter(task_condition& on, context& ctx) noexcept : condition(on), woken(ctx) {}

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

  detail::intrusive_list<waiter> waiters_;
};

}  // namespace holdfast
