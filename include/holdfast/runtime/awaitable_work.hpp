// An Asio awaitable, run for a task. It and its cancellation share one strand.
#pragma once

#include <holdfast/runtime/asio_host.hpp>
#include <holdfast/runtime/awaitable_mark.hpp>
#include <holdfast/runtime/remote_work.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/this_coro.hpp>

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

class awaitable_work : public remote_work {
 protected:
  using remote_work::remote_work;

  virtual asio::awaitable<void> perform() = 0;

  /// Starts one more coroutine, which `signal` cancels. The work ends when the last one does.
  /// Call it from `perform`.
  void spawn(asio::awaitable<void> body, asio::cancellation_signal& signal);

  /// On the strand: cancels what `spawn` has started.
  virtual void cancel_spawned() {}

 private:
  struct on_done;

  bool launch(context& ctx) override;
  void post_stop() noexcept override;
  void one_has_ended();

  // The next two are used only while the task waits.
  asio_host* host_ = nullptr;
  const asio::any_io_executor* strand_ = nullptr;
  asio::cancellation_signal signal_;
  std::size_t running_ = 0;
  bool is_in_batch_ = false;
};

/// Awaits `call()`, and gives its outcome to `succeed` or `fail_with`. They are virtual so that the
/// coroutine is compiled once for each `T`, not for each operation.
template <class T>
class awaitable_work_of : public awaitable_work {
 protected:
  using awaitable_work::awaitable_work;

  virtual asio::awaitable<T> call() = 0;
  virtual void succeed(stored_t<T>&& value) = 0;
  virtual void fail_with(const std::exception_ptr& thrown) = 0;

 private:
  asio::awaitable<void> perform() override {
    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    if (begin()) {
      try {
        const awaitable_mark mark(state.slot(), passed_on_);
        if constexpr (std::is_void_v<T>) {
          co_await call();
          succeed({});
        } else {
          succeed(co_await call());
        }
      } catch (...) {
        fail_with(std::current_exception());
      }
    }
    // This spares the post of co_spawn's completion, up to Boost 1.88 at least. 1.91 posts anyway.
    co_await asio::this_coro::throw_if_cancelled(false);
    co_await complete_in_place();
  }
};

/// An awaitable that a task awaits.
template <class T>
class awaited_work final : public awaitable_work_of<T> {
 public:
  // Lives in the waiting task's frame, so that nothing of the user's outlives that.
  struct handover {
    explicit handover(asio::awaitable<T> awaited) noexcept : awaitable(std::move(awaited)) {}

    asio::awaitable<T> awaitable;
    std::optional<stored_t<T>> value;
    std::exception_ptr thrown;
  };

  awaited_work(context& ctx, handover& shared) : awaitable_work_of<T>(ctx, {}), shared_(shared) {}

 private:
  asio::awaitable<T> call() override { return std::move(shared_.awaitable); }
  void succeed(stored_t<T>&& value) override { shared_.value.emplace(std::move(value)); }
  void fail_with(const std::exception_ptr& thrown) override { shared_.thrown = thrown; }

  handover& shared_;
};

template <class T>
task<T> bridge(asio::awaitable<T> awaitable) {
  context& ctx = co_await current_context();
  typename awaited_work<T>::handover shared(std::move(awaitable));
  const auto work = make_recycled<awaited_work<T>>(ctx, shared);
  remote_work::visit running(*work, ctx);
  co_await running.wait();
  if (running.leave() != remote_work::ending::ended) ctx.stop_failure().raise();
  if (shared.thrown) std::rethrow_exception(shared.thrown);
  if constexpr (!std::is_void_v<T>) co_return std::move(*shared.value);
}

template <class T>
struct awaitable_bridge<asio::awaitable<T>> {
  static task<T> as_task(asio::awaitable<T> awaitable) { return bridge(std::move(awaitable)); }
};

}  // namespace holdfast::detail
