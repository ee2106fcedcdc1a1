// task<T>, the coroutine that policies are written in; sleep_for; sync_wait and async_wait.
#pragma once

#include <holdfast/runtime/async_wait.hpp>
#include <holdfast/runtime/awaitable_work.hpp>
#include <holdfast/core/task.hpp>
#include <holdfast/runtime/blocking_host.hpp>
#include <holdfast/core/sleep.hpp>

namespace holdfast {

/// A task or an Asio awaitable that gives a `T`.
template <class Coroutine, class T>
concept coroutine_of =
    std::same_as<Coroutine, task<T>> || std::same_as<Coroutine, asio::awaitable<T>>;

/// Runs `work` on the clock and the generator of `env`.
template <class T>
task<T> with_environment(environment env, task<T> work) {
  context& outer = work.context_or(co_await current_context());
  context inner(outer, env, outer.call());
  work.move_to(inner);
  co_return co_await std::move(work);
}

/// Runs `work` out of reach of the surrounding stop requests and deadlines: for cleaning up after
/// a stop. The call waits for it, so it should be brief or have a limit of its own.
template <class T>
task<T> shielded(task<T> work) {
  context inner(work.context_or(co_await current_context()), detail::shielding());
  work.move_to(inner);
  co_return co_await std::move(work);
}

}  // namespace holdfast
