// The coroutine type. <holdfast/task.hpp> adds the ways to run one and the things it can await.
#pragma once

#include <holdfast/base/callback.hpp>
#include <holdfast/base/config.hpp>
#include <holdfast/core/frame_pool.hpp>
#include <holdfast/base/result.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>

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

template <class T>
inline constexpr bool is_awaitable = false;
template <class T, class Executor>
inline constexpr bool is_awaitable<asio::awaitable<T, Executor>> = true;

template <class T>
struct step_maker {
  task<T> (*make)(const step_maker& self, context& ctx);
};

/// Defined in awaitable_work.hpp.
template <class T>
task<T> bridge(asio::awaitable<T> awaitable);

template <class T>
using wait_signature = std::conditional_t<std::is_void_v<T>, void(std::exception_ptr),
                                          void(std::exception_ptr, stored_t<T>)>;

/// Defined in async_wait.hpp.
template <class T, class Token>
auto start_as_operation(task<T> work, Token&& token);

inline callback resumer_of(std::coroutine_handle<> waiting) noexcept {
  return {[](void* frame) noexcept { std::coroutine_handle<>::from_address(frame).resume(); },
          waiting.address()};
}

class promise_base {
 public:
  HOLDFAST_HOT static void* operator new(std::size_t size) { return frame_pool::allocate(size); }
  HOLDFAST_HOT static void operator delete(void* frame, std::size_t size) noexcept {
    frame_pool::deallocate(frame, size);
  }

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

  template <class T>
  static task<T> await_transform(asio::awaitable<T> awaitable) {
    return bridge(std::move(awaitable));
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
  static const promise_base*& starting() noexcept {
    thread_local constinit const promise_base* current = nullptr;
    return current;
  }

  std::atomic<bool> arrived_{false};
};

template <class T>
struct promise : promise_base {
  task<T> get_return_object() noexcept { return task<T>(*this); }

  template <class U = T>
    requires std::is_convertible_v<U, T>
  HOLDFAST_HOT void return_value(U&& returned) {
    value.emplace(std::forward<U>(returned));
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

  explicit task(promise_type& promise) noexcept : frame_(handle::from_promise(promise)) {}
  task(task&& other) noexcept
      : frame_(std::exchange(other.frame_, {})), ctx_(other.ctx_), maker_(other.maker_) {}
  task& operator=(task other) noexcept {
    std::swap(frame_, other.frame_);
    ctx_ = other.ctx_;
    maker_ = other.maker_;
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
  template <asio::completion_token_for<detail::wait_signature<T>> Token>
    requires std::default_initializable<stored_t<T>>
  auto operator()(Token&& token) && {
    return detail::start_as_operation(std::move(*this), std::forward<Token>(token));
  }

  // The rest is for the library's own hosts and steps.

  /// A step that `maker` makes only when it starts, so that it can still get another context.
  task(const detail::step_maker<T>& maker, context& ctx) noexcept : ctx_(&ctx), maker_(&maker) {}

  /// Runs until the task ends (true), or suspends: then `continuation` is called at its end.
  HOLDFAST_HOT bool start(context& ctx, detail::callback continuation) noexcept {
    if (!frame_) make();
    promise_type& promise = frame_.promise();
    promise.ctx = &context_or(ctx);
    return promise.resume(frame_, continuation);
  }

  context& context_or(context& other) const noexcept { return ctx_ != nullptr ? *ctx_ : other; }

  /// Gives the task a context of its own, unless it has one.
  void run_in(context& ctx) noexcept { ctx_ = &context_or(ctx); }

  /// Gives it another, which derives from the one that it has.
  void move_to(context& ctx) noexcept { ctx_ = &ctx; }

  /// Makes an exception that leaves the task its failure.
  void make_step() noexcept {
    if (frame_) frame_.promise().is_step = true;
  }

 private:
  using handle = std::coroutine_handle<promise_type>;

  // A policy that is no coroutine may give its own `next(ctx)`, which is then still to be made.
  HOLDFAST_HOT void make() noexcept {
    do {
      task made = maker_->make(*maker_, *ctx_);
      frame_ = std::exchange(made.frame_, {});
      ctx_ = &made.context_or(*ctx_);
      maker_ = made.maker_;
    } while (!frame_);
    make_step();
  }

  handle frame_;
  context* ctx_ = nullptr;
  const detail::step_maker<T>* maker_ = nullptr;
};

inline task<void> detail::promise<void>::get_return_object() noexcept { return task<void>(*this); }

namespace detail {

/// `work`, with an exception that leaves it made its failure.
template <class T>
task<result<T>> as_step(task<result<T>> work) noexcept {
  work.make_step();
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
