// The coroutine type. The runtime adds the ways to run one, and to await an Asio awaitable.
#pragma once

#include <holdfast/base/config.hpp>
#include <holdfast/core/event.hpp>
#include <holdfast/core/frame_pool.hpp>
#include <holdfast/result.hpp>

#include <atomic>
#include <coroutine>
#include <exception>
#include <optional>

namespace holdfast {

class context;

template <class T = void>
class task;

namespace detail {

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<task<T>> = true;

// The runtime specialises these two, which is how a task and Asio meet with no Asio here.

/// For an Asio awaitable: `as_task(awaitable)`.
template <class Awaitable>
struct awaitable_bridge;

/// For a completion token that a `task<T>` can take: `start(task, token)`.
template <class T, class Token>
struct task_launcher {};

template <class T>
inline constexpr bool is_awaitable = false;

struct driver;
struct unboxing;

inline callback resumer_of(std::coroutine_handle<> waiting) noexcept {
  return {[](void* frame) noexcept { std::coroutine_handle<>::from_address(frame).resume(); },
          waiting.address()};
}

class promise_base : public recycled {
 public:
  struct final_awaiter : std::suspend_always {
    template <class Promise>
    void await_suspend(std::coroutine_handle<Promise> self) const noexcept {
      promise_base& promise = self.promise();
      if (starting() == &promise) {
        starting() = nullptr;
      } else if (promise.arrives_second()) {
        promise.continuation();
      }
    }
  };

  static std::suspend_always initial_suspend() noexcept { return {}; }
  static final_awaiter final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { thrown = std::current_exception(); }

  template <class Awaitable>
    requires is_awaitable<Awaitable>
  static auto await_transform(Awaitable awaitable) {
    return awaitable_bridge<Awaitable>::as_task(std::move(awaitable));
  }

  template <class Awaiter>
    requires(!is_awaitable<std::remove_cvref_t<Awaiter>>)
  static Awaiter&& await_transform(Awaiter&& awaiter) noexcept {
    return std::forward<Awaiter>(awaiter);
  }

  // The end of the task and the return from starting it race, perhaps on two threads, and the
  // second to arrive continues the parent. A task that never suspends thus returns like a
  // function: symmetric transfer is no tail call in unoptimised builds, and would grow the stack.
  bool arrives_second() noexcept { return arrived_.exchange(true, std::memory_order_acq_rel); }

  /// Runs until the task ends or yields (true), or suspends: then `next` is called at that point.
  HOLDFAST_HOT bool resume(std::coroutine_handle<> self, callback next) noexcept {
    arrived_.store(false, std::memory_order_relaxed);
    continuation = next;
    const promise_base* const outer = std::exchange(starting(), this);
    self.resume();
    return std::exchange(starting(), outer) == nullptr || arrives_second();
  }

  context* ctx = nullptr;
  callback continuation;
  std::exception_ptr thrown;
  bool is_step = false;

 private:
  /// The task that this thread is starting, until it ends. If it ends here, there is no race.
  HOLDFAST_PER_THREAD static const promise_base*& starting() noexcept {
    thread_local constinit const promise_base* current = nullptr;
    return current;
  }

  std::atomic<bool> arrived_{false};
};

template <class T>
struct promise : promise_base {
  task<T> get_return_object() noexcept { return task<T>(*this); }

  template <class U = T>
    requires(std::is_convertible_v<U, T> && !std::same_as<U, unboxing>)
  HOLDFAST_HOT void return_value(U&& returned) {
    value.emplace(std::forward<U>(returned));
  }

  /// Spares a result one move.
  template <std::same_as<unboxing> Boxed>
  HOLDFAST_HOT void return_value(Boxed returned) noexcept {
    returned.fill(value.emplace());
  }

  std::optional<T> value;
};

template <>
struct promise<void> : promise_base {
  task<void> get_return_object() noexcept;
  static void return_void() noexcept {}
};

}  // namespace detail

/// A lazy coroutine, awaited once. It runs in the context of the task that awaits it, so it has
/// the same stop requests, deadline, clock and executor. It may await an `asio::awaitable`.
template <class T>
class [[nodiscard]] task {
 public:
  using value_type = T;
  using promise_type = detail::promise<T>;

  task(task&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}

  task& operator=(task other) noexcept {
    std::swap(frame_, other.frame_);
    return *this;
  }

  ~task() {
    if (frame_) frame_.destroy();
  }

  static bool await_ready() noexcept { return false; }

  template <std::derived_from<detail::promise_base> Promise>
  bool await_suspend(std::coroutine_handle<Promise> parent) noexcept {
    return !start(*parent.promise().ctx, detail::resumer_of(parent));
  }

  HOLDFAST_HOT T await_resume() {
    promise_type& promise = frame_.promise();
    if (promise.thrown) [[unlikely]] {
      if constexpr (detail::is_result<T>) {
        if (promise.is_step) return fail(promise.thrown);
      }
      std::rethrow_exception(promise.thrown);
    }
    if constexpr (!std::is_void_v<T>) return std::move(*promise.value);
  }

  /// Makes it an Asio operation, as `async_wait` does, so that an Asio coroutine can await it.
  template <class Token>
    requires detail::task_launcher<T, Token>::is_possible
  auto operator()(Token&& token) && {
    return detail::task_launcher<T, Token>::start(std::move(*this), std::forward<Token>(token));
  }

 private:
  friend promise_type;
  friend detail::driver;

  using handle = std::coroutine_handle<promise_type>;

  explicit task(promise_type& promise) noexcept : frame_(handle::from_promise(promise)) {}

  HOLDFAST_HOT bool start(context& ctx, detail::callback continuation) noexcept {
    promise_type& promise = frame_.promise();
    if (promise.ctx == nullptr) promise.ctx = &ctx;
    return promise.resume(frame_, continuation);
  }

  handle frame_;
};

inline task<void> detail::promise<void>::get_return_object() noexcept { return task<void>(*this); }

namespace detail {

/// The side of a task that only the library's own hosts and steps use.
struct driver {
  /// The caller then owns the frame.
  template <class T>
  static std::coroutine_handle<promise<T>> release(task<T>& work) noexcept {
    return std::exchange(work.frame_, {});
  }

  /// Runs until the task ends (true), or suspends: then `continuation` is called at its end.
  template <class T>
  HOLDFAST_HOT static bool start(task<T>& work, context& ctx, callback continuation) noexcept {
    return work.start(ctx, continuation);
  }

  /// The task's own context, if it has one.
  template <class T>
  static context& context_of(const task<T>& work, context& otherwise) noexcept {
    context* const own = work.frame_.promise().ctx;
    return own != nullptr ? *own : otherwise;
  }

  /// Gives it a context, which derives from any that it has.
  template <class T>
  static void move_to(task<T>& work, context& ctx) noexcept {
    work.frame_.promise().ctx = &ctx;
  }

  template <class T>
  static void make_step(task<T>& work) noexcept {
    work.frame_.promise().is_step = true;
  }
};

/// `work`, with an exception that leaves it made its failure.
template <class T>
task<result<T>> as_step(task<result<T>> work) noexcept {
  driver::make_step(work);
  return work;
}

/// `work`, to run in `ctx` unless it has a context of its own.
template <class T>
task<T> run_in(context& ctx, task<T> work) noexcept {
  driver::move_to(work, driver::context_of(work, ctx));
  return work;
}

/// Awaits `work`, and leaves its value or exception in it.
template <class T>
struct until_ended {
  static bool await_ready() noexcept { return false; }

  template <class Promise>
  bool await_suspend(std::coroutine_handle<Promise> parent) noexcept {
    return work.await_suspend(parent);
  }

  static void await_resume() noexcept {}

  task<T>& work;
};

}  // namespace detail

/// A task or an Asio awaitable that gives a `T`.
template <class Coroutine, class T>
concept coroutine_of = (detail::is_task<Coroutine> || detail::is_awaitable<Coroutine>) &&
                       std::same_as<typename Coroutine::value_type, T>;

/// `context& ctx = co_await current_context();` gives a task the context that it runs in.
class current_context {
 public:
  static bool await_ready() noexcept { return false; }

  template <std::derived_from<detail::promise_base> Promise>
  bool await_suspend(std::coroutine_handle<Promise> self) noexcept {
    ctx_ = self.promise().ctx;
    return false;
  }

  context& await_resume() const noexcept { return *ctx_; }

 private:
  context* ctx_ = nullptr;
};

}  // namespace holdfast
