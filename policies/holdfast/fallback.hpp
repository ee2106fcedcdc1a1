// Gives something else in place of a failure. It is never cached, and never hides a stop.
#pragma once

#include <holdfast/kit/policy.hpp>

namespace holdfast {

/// A `T`; or a function of the failure, which may be a coroutine, and gives a `T` or a `result<T>`.
template <class T>
class substitute {
 public:
  substitute() = default;

  substitute(stored_t<T> value)
    requires std::copy_constructible<stored_t<T>>
      : substitute([value = std::move(value)](const failure&) { return value; }) {}

  template <std::convertible_to<stored_t<T>> Value>
    requires(!std::invocable<const Value&, const failure&> && !std::same_as<Value, substitute>)
  substitute(Value value) : substitute(stored_t<T>(std::move(value))) {}

  template <class Make>
    requires(!std::same_as<Make, substitute> && std::invocable<const Make&, const failure&>)
  substitute(Make make)
      : make_([make = std::move(make)](const failure& error) { return call(make, error); }) {}

  explicit operator bool() const noexcept { return static_cast<bool>(make_); }
  task<result<T>> instead_of(const failure& error) const { return make_(error); }

 private:
  template <class Make, class Made = std::invoke_result_t<const Make&, const failure&>>
  static task<result<T>> call(const Make& make, const failure& error) {
    if constexpr (coroutine_of<Made, void>) {
      co_await make(error);
      co_return result<void>::success();
    } else if constexpr (std::is_void_v<Made>) {
      make(error);
      co_return result<void>::success();
    } else if constexpr (coroutine_of<Made, T> || coroutine_of<Made, result<T>>) {
      co_return co_await make(error);
    } else {
      co_return make(error);
    }
  }

  std::function<task<result<T>>(const failure&)> make_;
};

template <class T>
struct fallback_options {
  substitute<T> value{};  ///< Required.
  detail::twin_witness witness{};
};

struct fallback_event {
  static constexpr std::string_view name = "fallback";
  const failure& error;  ///< The one that the caller will not see.
};

template <class T>
class fallback {
 public:
  using options = fallback_options<T>;
  using role = roles::fallback;

  // The first three would never see a failure, and a timeout would discard the substitute.
  using must_be_outside =
      policy_list<roles::retry, roles::hedge, roles::circuit_breaker, roles::timeout>;

  explicit fallback(options given) : substitute_(std::move(given.value)) {
    require_set("fallback_options.value", substitute_);
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    constexpr bool fits = std::convertible_to<stored_t<T>, stored_t<value_t<Next>>>;
    static_assert(
        fits,
        "holdfast: this fallback<T> cannot stand in for the operation's value: make T the "
        "operation's type, or call it through a pipeline with no fallback");
    result<value_t<Next>> outcome = co_await next(ctx);
    if (outcome || ctx.stop_requested()) co_return outcome;
    if constexpr (fits) co_return co_await replace<value_t<Next>>(ctx, outcome.error());
  }

  template <class Next>
  shortcut_result<Next> shortcut(std::string_view key, Next next) const {
    shortcut_result<Next> known = next.shortcut(key);
    if (known && !*known) known.reset();
    return known;
  }

 private:
  template <class Value>
  task<result<Value>> replace(context& ctx, const failure& error) const {
    result<T> made = co_await substitute_.instead_of(error);
    ctx.discard_if_late(made);
    if (!made) co_return made.error();
    ctx.emit(fallback_event{error});
    result<Value> replaced(std::move(*made));
    replaced.set_source(source::fallback);
    co_return replaced;
  }

  substitute<T> substitute_;
};

}  // namespace holdfast
