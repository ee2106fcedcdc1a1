// Runs a task in another context than that of the task that awaits it.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/task.hpp>

namespace holdfast {

/// Runs `work` on the clock and the generator of `env`.
template <class T>
task<T> with_environment(environment env, task<T> work) {
  context& outer = co_await current_context();
  context inside = detail::inner::on(detail::driver::context_of(work, outer), env);
  detail::driver::move_to(work, inside);
  co_return co_await std::move(work);
}

/// Runs `work` out of reach of the surrounding stop requests and deadlines: for cleaning up after
/// a stop. The call waits for it, so it should be brief or have a limit of its own.
template <class T>
task<T> shielded(task<T> work) {
  context& outer = co_await current_context();
  context inside = detail::inner::shield(detail::driver::context_of(work, outer));
  detail::driver::move_to(work, inside);
  co_return co_await std::move(work);
}

}  // namespace holdfast
