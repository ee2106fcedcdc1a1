// Sleeping in a task, on the surrounding clock.
#pragma once

#include <holdfast/core/task.hpp>
#include <holdfast/core/event.hpp>

namespace holdfast {

/// Waits for `span`, or until the surrounding context is stopped: then it gives false.
/// Even for no time at all, it lets other work on the executor run.
inline task<bool> try_sleep_for(time_span span) {
  context& ctx = co_await current_context();
  detail::event woken(ctx);
  detail::stop_scope& scope = ctx.scope();
  const detail::timer alarm(scope.where().timers(scope.env()), later(ctx.now(), span),
                            detail::timer_kind::sleep, woken.setter());
  const detail::stop_watch watch(scope, woken.setter());
  co_await woken.wait();
  co_return !ctx.stop_requested();
}

/// Like `try_sleep_for`, but a stop throws the timeout or cancellation, as a `failure_error`.
inline task<void> sleep_for(time_span span) {
  const context& ctx = co_await current_context();
  const bool slept = co_await try_sleep_for(span);
  if (!slept) ctx.stop_failure().raise();
}

}  // namespace holdfast
