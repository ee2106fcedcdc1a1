// An Asio awaitable, run for a task. It and its cancellation share one strand.
#pragma once

#include <holdfast/runtime/async_host.hpp>
#include <holdfast/runtime/remote_work.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/this_coro.hpp>

namespace holdfast::detail {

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

 private:
  // Holds what the coroutine's frames point into, until Asio has destroyed them.
  struct on_done {
    using cancellation_slot_type = asio::cancellation_slot;
    cancellation_slot_type get_cancellation_slot() const noexcept { return self->signal_.slot(); }
    void operator()(const std::exception_ptr&) const noexcept {}

    std::shared_ptr<void> borrowed_from;
    std::shared_ptr<awaitable_work> self;
  };

  bool launch(context& ctx) override {
    host& where = ctx.scope().where();
    {
      const std::lock_guard lock(where.lazy_mutex);
      if (!where.strand) where.strand.emplace(strand_over(where.executor(env_)));
    }
    strand_ = &*where.strand;
    asio::co_spawn(*strand_, perform(),
                   on_done{kind_.is_owned ? nullptr : where.keep_alive(), share(this)});
    return true;
  }

  void post_stop() noexcept override {
    post_to(*strand_, job([self = share(this)] {
      if (self->has_ended()) return;
      self->stop_.request_stop();
      self->signal_.emit(asio::cancellation_type::terminal);
    }));
  }

  const asio::any_io_executor* strand_ = nullptr;  // The host's: used only while the task waits.
  asio::cancellation_signal signal_;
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
    end();
    // co_spawn posts its completion unless the coroutine has awaited an operation. Nothing waits
    // for that completion, so this saves a trip through the strand and the loop.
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
  const remote_work::ending ending = co_await work->run(ctx);
  if (ending != remote_work::ending::ended) ctx.stop_failure().raise();
  if (shared.thrown) std::rethrow_exception(shared.thrown);
  if constexpr (!std::is_void_v<T>) co_return std::move(*shared.value);
}

}  // namespace holdfast::detail
