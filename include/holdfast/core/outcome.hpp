// Whatever a user's function returns or throws, as a result.
#pragma once

#include <holdfast/core/task.hpp>

namespace holdfast::detail {

/// boost::system::result and std::expected, matched by shape to spare users their headers.
template <class T>
concept expected_like = requires(T outcome) {
  typename T::value_type;
  typename T::error_type;
  { outcome.has_value() } -> std::same_as<bool>;
  outcome.error();
};

/// Any but the zero code is a failure.
template <class T>
concept error_code_like =
    among<T, std::error_code, boost::system::error_code, std::errc> ||
    std::is_error_code_enum_v<T> || boost::system::is_error_code_enum<T>::value;

template <class Returned>
struct unwrapped : std::type_identity<Returned> {};
template <class Returned>
  requires is_result<Returned> || expected_like<Returned>
struct unwrapped<Returned> : std::type_identity<typename Returned::value_type> {};
template <>
struct unwrapped<failure> : std::type_identity<void> {};
template <error_code_like Returned>
struct unwrapped<Returned> : std::type_identity<void> {};

template <class Returned>
struct awaited : std::type_identity<Returned> {};
template <class Returned>
  requires is_task<Returned> || is_awaitable<Returned>
struct awaited<Returned> : std::type_identity<typename Returned::value_type> {};

template <class Returned>
using awaited_t = typename awaited<Returned>::type;

/// The `T` of `T`, `result<T>`, `task<result<T>>` and the like.
template <class Returned>
using value_in_t = typename unwrapped<awaited_t<Returned>>::type;

template <class Returned>
result<typename unwrapped<Returned>::type> to_result(Returned returned) {
  if constexpr (error_code_like<Returned>) {
    return code_of(returned) ? fail(returned) : result<void>::success();
  } else if constexpr (!expected_like<Returned>) {
    return returned;
  } else if (!returned.has_value()) {
    return fail(std::move(returned).error());
  } else if constexpr (std::is_void_v<typename Returned::value_type>) {
    return result<void>::success();
  } else {
    return *std::move(returned);
  }
}

/// What `produce` returns or throws, as a result.
template <std::invocable Produce>
result<value_in_t<std::invoke_result_t<Produce>>> outcome_of(Produce produce) noexcept {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Produce>>) {
      produce();
      return result<void>::success();
    } else {
      return to_result(produce());
    }
  } catch (...) {
    return fail(std::current_exception());
  }
}

template <class Returned>
concept coroutine = is_task<Returned> || is_awaitable<Returned>;

/// `outcome_of`, for a `produce` that may be a coroutine.
template <std::invocable Produce, class Returned = std::invoke_result_t<Produce&>>
task<result<value_in_t<Returned>>> awaited_outcome_of(Produce& produce) {
  try {
    if constexpr (!coroutine<Returned>) {
      co_return outcome_of(produce);
    } else if constexpr (std::is_void_v<awaited_t<Returned>>) {
      co_await produce();
      co_return result<void>::success();
    } else {
      auto returned = co_await produce();
      co_return to_result(std::move(returned));
    }
  } catch (...) {
    co_return fail(std::current_exception());
  }
}

}  // namespace holdfast::detail
