// A task of any type, and the slot in which compiled code receives its value.
#pragma once

#include <holdfast/core/boxed_value.hpp>
#include <holdfast/core/outcome.hpp>

namespace holdfast::detail {

struct result_slot {
  explicit result_slot(const value_kind* of_value) noexcept : kind(of_value) {}

  /// Takes whatever an operation or a policy may return.
  template <class Returned>
  void take(Returned& returned) {
    if constexpr (std::same_as<Returned, any_result>) {
      outcome = std::move(returned);
    } else if constexpr (is_result<Returned>) {
      returned ? outcome.set_value(*kind, std::move(*returned)) : set_error(returned.error());
      history_of(outcome) = history_of(returned);
    } else if constexpr (std::same_as<typename unwrapped<Returned>::type, Returned>) {
      outcome.set_value(*kind, std::move(returned));
    } else {
      auto converted = to_result(std::move(returned));
      take(converted);
    }
  }

  void take_nothing() { outcome.set_value(*kind, std::monostate()); }

  void set_error(const failure& error) noexcept;
  /// Call it while handling an exception.
  void set_thrown() noexcept;

  const value_kind* kind;  ///< That of the call's value.
  any_result outcome;
};

class any_task : pinned {
 public:
  any_task() = default;
  ~any_task() { reset(); }

  template <class T>
  HOLDFAST_HOT void hold(task<T> work) noexcept {
    reset();
    const auto frame = driver::release(work);
    frame_ = frame;
    promise_ = &frame.promise();
    take_ = &take<T>;
  }

  explicit operator bool() const noexcept { return static_cast<bool>(frame_); }

  void reset() noexcept {
    if (frame_) std::exchange(frame_, {}).destroy();
  }

  /// Unless it has a context of its own.
  void run_in(context& ctx) noexcept {
    if (promise_->ctx == nullptr) promise_->ctx = &ctx;
  }

  /// As `driver::start`, once it has a context.
  HOLDFAST_HOT bool start(callback continuation) noexcept {
    return promise_->resume(frame_, continuation);
  }

  bool start(context& ctx, callback continuation) noexcept {
    run_in(ctx);
    return start(continuation);
  }

  /// For one that has ended: gives its value or its exception to `slot`, and destroys it.
  void finish(result_slot& slot) noexcept {
    try {
      promise_->thrown ? slot.set_error(fail(promise_->thrown)) : take_(*promise_, slot);
    } catch (...) {
      slot.set_thrown();
    }
    reset();
  }

 private:
  template <class T>
  static void take([[maybe_unused]] promise_base& ended, result_slot& slot) {
    if constexpr (std::is_void_v<T>) {
      slot.take_nothing();
    } else {
      slot.take(*static_cast<promise<T>&>(ended).value);
    }
  }

  std::coroutine_handle<> frame_;
  promise_base* promise_ = nullptr;
  void (*take_)(promise_base&, result_slot&) = nullptr;
};

/// Awaits anything that has `start(context&, callback)` as `any_task` has, and leaves its value
/// there.
template <class Work>
struct started {
  static bool await_ready() noexcept { return false; }

  template <std::derived_from<promise_base> Promise>
  bool await_suspend(std::coroutine_handle<Promise> parent) const noexcept {
    return !work->start(*parent.promise().ctx, resumer_of(parent));
  }

  static void await_resume() noexcept {}

  Work* work;
};

}  // namespace holdfast::detail
