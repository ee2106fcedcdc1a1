// How a call that an operation makes on another host finds that operation's attempt.
//
// A task needs none of this: it has its context. A function is known by its thread, and an
// awaitable as awaitable_mark.hpp says.
#pragma once

#include <holdfast/call_info.hpp>
#include <holdfast/core/kept_values.hpp>

namespace holdfast::detail {

/// What a nested call takes over from the attempt that makes it.
struct inheritance {
  static inheritance of(context& ctx, bool may_outlive_it) {
    values_ptr values = lent_values(inner::values(ctx));
    return {resource_hold::share(inner::hold(ctx)), inner::scope(ctx).tightest_deadline(),
            may_outlive_it ? kept_values(std::move(values)) : std::move(values)};
  }

  hold_ptr inside{};
  outer_deadline deadline{};
  values_ptr values{};
};

/// Marks this thread as running a plain function's attempt.
class function_mark : pinned {
 public:
  explicit function_mark(const call_info& info) noexcept
      : previous_(std::exchange(current(), &info)) {}

  /// Hides the attempt while this thread runs the handlers of other calls.
  function_mark() noexcept : previous_(std::exchange(current(), nullptr)) {}
  ~function_mark() { current() = previous_; }

  static values_ptr values() noexcept {
    return lent_values(current() != nullptr ? current()->values_ : nullptr);
  }

  /// A call has the attempt's deadline only if it is given the attempt's stop token.
  static outer_deadline deadline_for(const std::stop_token& stop) {
    const call_info* const attempt = current();
    if (attempt == nullptr || !stop.stop_possible() || attempt->stop_token() != stop) return {};
    return attempt->tightest_deadline();
  }

 private:
  HOLDFAST_PER_THREAD static const call_info*& current() noexcept {
    thread_local constinit const call_info* attempt = nullptr;
    return attempt;
  }

  const call_info* previous_;
};

}  // namespace holdfast::detail
