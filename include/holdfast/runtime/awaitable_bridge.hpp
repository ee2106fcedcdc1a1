// The typed side of running an Asio awaitable for a task. awaitable_work.hpp has the compiled one.
#pragma once

#include <holdfast/core/task.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace holdfast::detail {

template <class T, class Executor>
inline constexpr bool is_awaitable<asio::awaitable<T, Executor>> = true;

/// An Asio operation that completes before its initiation returns.
struct complete_in_place {
  template <asio::completion_token_for<void()> Token>
  auto operator()(Token&& token) const {
    return asio::async_initiate<Token, void()>([](auto handler) { std::move(handler)(); }, token);
  }
};

/// Is told when an awaitable begins and ends.
class awaitable_watcher {
 public:
  /// False if it must not start after all.
  virtual bool on_begin(asio::cancellation_slot slot) = 0;
  /// `thrown` is null if it has given a value.
  virtual void on_end(const std::exception_ptr& thrown) noexcept = 0;

 protected:
  ~awaitable_watcher() = default;
};

/// Awaits `site.start()`, and gives its value to `site.take`.
template <class Site>
asio::awaitable<void> await_at(awaitable_watcher& watcher, Site site) {
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  if (watcher.on_begin(state.slot())) {
    try {
      if constexpr (std::is_void_v<typename decltype(site.start())::value_type>) {
        co_await site.start();
        site.take(std::monostate());
      } else {
        site.take(co_await site.start());
      }
      watcher.on_end(nullptr);
    } catch (...) {
      watcher.on_end(std::current_exception());
    }
  }
  // This spares the post of co_spawn's completion, up to Boost 1.88 at least. 1.91 posts anyway.
  co_await asio::this_coro::throw_if_cancelled(false);
  co_await complete_in_place();
}

/// Runs `body(watcher, target)` on the task's strand. It throws what that reports, or the stop.
task<void> await_on_strand(asio::awaitable<void> (*body)(awaitable_watcher&, void*), void* target);

template <class T>
struct awaitable_bridge<asio::awaitable<T>> {
  static task<T> as_task(asio::awaitable<T> awaitable) {
    std::optional<stored_t<T>> value;  // In this frame, so that nothing of the user's outlives it.
    site here{&awaitable, &value};
    co_await await_on_strand(&site::await, &here);
    if constexpr (!std::is_void_v<T>) co_return std::move(*value);
  }

 private:
  struct site {
    static asio::awaitable<void> await(awaitable_watcher& watcher, void* self) {
      return await_at(watcher, *static_cast<site*>(self));
    }

    asio::awaitable<T> start() const { return std::move(*awaitable); }
    void take(stored_t<T>&& given) const { value->emplace(std::move(given)); }

    asio::awaitable<T>* awaitable;
    std::optional<stored_t<T>>* value;
  };
};

}  // namespace holdfast::detail
