// Awaits the rest of a pipeline as the holder of a shared run or a permit.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/task.hpp>

namespace holdfast::detail {

/// Marks this thread as inside `hold` until `work` first suspends; its events do so after.
template <class T>
struct marked_start {
  static bool await_ready() noexcept { return false; }

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> parent) {
    const resource_hold::thread_mark mark(&hold);
    return work.await_suspend(parent);
  }

  T await_resume() { return work.await_resume(); }

  task<T>& work;
  resource_hold& hold;
};

template <class T, std::invocable<context&> Next>
task<T> inside_hold(context& ctx, resource_hold& hold, run_member* member, Next next) {
  const hold_ptr kept = resource_hold::share(&hold);
  context inside = inner::holding(ctx, hold, member);
  task<T> work = run_in(inside, next(inside));
  co_return co_await marked_start<T>{work, hold};
}

}  // namespace holdfast::detail
