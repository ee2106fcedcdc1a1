// What a fallback gives in place of a failure.
#pragma once

#include <holdfast/policy.hpp>

namespace holdfast {

namespace detail {

template <class Make>
concept takes_failure = std::invocable<const Make&, const failure&>;
template <class Make>
concept makes_substitute =
    takes_failure<Make> || std::invocable<const Make&, const failure&, const call_info&>;

}  // namespace detail

/// A `T`; or a function of the failure, and of the `call_info` too if it likes, which may be a
/// coroutine, and gives a `T` or a `result<T>`.
template <class T>
class substitute {
 public:
  substitute() = default;

  substitute(stored_t<T> value)
    requires std::copy_constructible<stored_t<T>>
      : substitute([value = std::move(value)](const failure&) { return value; }) {}

  template <std::convertible_to<stored_t<T>> Value>
    requires(!detail::makes_substitute<Value> && !std::same_as<Value, substitute>)
  substitute(Value value) : substitute(stored_t<T>(std::move(value))) {}

  template <class Make>
    requires(!std::same_as<Make, substitute> && detail::makes_substitute<Make>)
  substitute(Make make)
      : make_([make = std::move(make)](const failure& error) { return call(make, error); }) {}

  explicit operator bool() const noexcept { return static_cast<bool>(make_); }
  task<result<T>> instead_of(const failure& error) const { return make_(error); }

 private:
  template <class Make>
  static task<result<T>> call(const Make& given, const failure& error) {
    const context& ctx = co_await current_context();
    const call_info info(ctx, ctx.attempt() - 1);
    const auto make = [&]() -> decltype(auto) {
      if constexpr (detail::takes_failure<Make>) {
        return given(error);
      } else {
        return given(error, info);
      }
    };
    using Made = decltype(make());
    if constexpr (coroutine_of<Made, void>) {
      co_await make();
      co_return result<void>::success();
    } else if constexpr (std::is_void_v<Made>) {
      make();
      co_return result<void>::success();
    } else if constexpr (coroutine_of<Made, T> || coroutine_of<Made, result<T>>) {
      co_return co_await make();
    } else {
      co_return make();
    }
  }

  std::function<task<result<T>>(const failure&)> make_;
};

}  // namespace holdfast
