// What kind of thing an operation is, and how to call it.
#pragma once

#include <holdfast/base/mistakes.hpp>
#include <holdfast/call_info.hpp>
#include <holdfast/core/outcome.hpp>
#include <holdfast/owned.hpp>

namespace holdfast::detail {

// No parameter comes first: a std::bind result or a variadic lambda would ignore a token.
template <class Op>
concept takes_nothing = std::invocable<Op&>;
template <class Op>
concept takes_token = !takes_nothing<Op> && std::invocable<Op&, const std::stop_token&>;
template <class Op>
concept takes_info =
    !takes_nothing<Op> && !takes_token<Op> && std::invocable<Op&, const call_info&>;

template <class Op>
concept operation = takes_nothing<Op> || takes_token<Op> || takes_info<Op>;

/// What an operation may be given. A coroutine may refer to it, so it lives until that has ended.
struct operation_argument {
  operation_argument(context& ctx, int attempt, bool takes_token)
      : info(ctx, attempt), token(takes_token ? ctx.stop_token() : std::stop_token()) {}
  operation_argument(call_info elsewhere, std::stop_token its) noexcept
      : info(std::move(elsewhere)), token(std::move(its)) {}

  call_info info;
  std::stop_token token;  ///< Made only for an operation that takes one.
};

template <operation Op>
auto call_with(Op& op, [[maybe_unused]] const operation_argument& argument) {
  if constexpr (takes_nothing<Op>) {
    return op();
  } else if constexpr (takes_token<Op>) {
    return op(argument.token);
  } else {
    return op(argument.info);
  }
}

template <operation Op>
using returned_t = decltype(call_with(std::declval<Op&>(), std::declval<operation_argument>()));

/// `void` for what is no operation, so that its one compile error has no sequel.
template <class Op>
struct operation_value : std::type_identity<void> {};
template <operation Op>
struct operation_value<Op> : std::type_identity<value_in_t<returned_t<Op>>> {};

template <class Op>
using value_of_t = typename operation_value<Op>::type;

template <class Op>
concept plain_function = operation<Op> && !is_task<returned_t<Op>> && !is_awaitable<returned_t<Op>>;

template <class Op>
inline constexpr bool is_owned_operation = false;
template <class Fn, class... Args>
inline constexpr bool is_owned_operation<owned_operation<Fn, Args...>> = true;

// The rows of the lifetime rule. An operation that is neither of these is borrowed.
template <class Op>
concept is_owned = is_owned_operation<std::remove_cv_t<Op>> ||
                   (plain_function<Op> && takes_nothing<Op> && has_no_captures<Op>);
template <class Op>
concept is_unstoppable = plain_function<Op> && takes_nothing<Op> && !is_owned<Op>;

/// What a blocking call invokes: the caller's own object, but a pointer for a function, and a copy
/// of a const `owned`.
template <class Op>
using lent_t = std::conditional_t<std::is_function_v<std::remove_reference_t<Op>> ||
                                      is_owned_operation<std::remove_cvref_t<Op>>,
                                  std::decay_t<Op>, std::remove_reference_t<Op>>;

/// Keeps the overloads with a key apart from those without.
template <class T>
concept not_a_key = !std::convertible_to<T, std::string_view>;

/// std::future and its kin, matched by shape to spare users their headers.
template <class T>
concept future_like = requires(T future) {
  future.get();
  future.wait();
  future.valid();
};

template <class Op>
using operation_mistake = first_mistake<
    mistake::when<coroutine<std::remove_cv_t<Op>>, mistake::operation_already_called<Op>>,
    mistake::when<!operation<Op>, mistake::not_an_operation<Op>>,
    mistake::when<future_like<value_of_t<Op>>, mistake::operation_returns_future<Op>>>;

/// `Argument` is as a forwarding reference deduces it. `owned` has a constructor, so it is safe
/// unless it is marked as `made_from` a temporary.
template <class Argument, bool is_awaited>
using temporary_mistake =
    mistake::when<destroys_awaited_temporaries_twice && is_awaited && std::is_class_v<Argument> &&
                      !std::is_trivially_destructible_v<Argument> && !is_owned_operation<Argument>,
                  mistake::awaited_temporary<Argument>>;

template <class Argument, bool is_awaited>
using passing_mistake =
    first_mistake<temporary_mistake<Argument, is_awaited>,
                  mistake::when<!std::constructible_from<std::decay_t<Argument>, Argument>,
                                mistake::operation_not_copyable<std::decay_t<Argument>>>>;

}  // namespace holdfast::detail
