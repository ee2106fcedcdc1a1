#pragma once

#include <holdfast/core/sleep.hpp>

namespace holdfast {

task<bool> try_sleep_for(time_span span) {
  context& ctx = co_await current_context();
  detail::event woken = detail::event_in(ctx);
  const detail::timer alarm(detail::inner::timers(ctx), later(ctx.now(), span),
                            detail::timer_kind::sleep, woken.setter());
  const detail::stop_watch watch(detail::inner::scope(ctx), woken.setter());
  co_await woken.wait();
  co_return !ctx.stop_requested();
}

task<void> sleep_for(time_span span) {
  const context& ctx = co_await current_context();
  const bool slept = co_await try_sleep_for(span);
  if (!slept) ctx.stop_failure().raise();
}

}  // namespace holdfast
