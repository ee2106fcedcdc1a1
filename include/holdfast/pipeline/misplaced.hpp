// Finds a wrong key, or options, among a call's arguments.
#pragma once

#include <holdfast/call_options.hpp>
#include <holdfast/core/operation.hpp>
#include <holdfast/task.hpp>

#include <boost/mp11/algorithm.hpp>

namespace holdfast::detail {

/// The operation among a call's arguments, or `void`.
template <class... Args>
using operation_among = first_other_than<
    void, std::conditional_t<operation<std::decay_t<Args>>, std::decay_t<Args>, void>...>;

template <class Argument, class Op>
concept looks_like_options = std::is_class_v<Argument> && std::is_aggregate_v<Argument> &&
                             !operation<Argument> && !is_call_options<Argument> &&
                             !asio::completion_token_for<Argument, void(result<value_of_t<Op>>)>;

/// What is wrong with the arguments of a call that does have an operation.
template <class Op, class First, class... Rest>
struct misplaced {
  using type =
      first_mistake<mistake::when<not_a_key<First> && !operation<First> && !coroutine<First>,
                                  mistake::not_a_key<First>>,
                    mistake::when<looks_like_options<Rest, Op>, mistake::options_in_call<Rest>>...>;
};

template <class... Args>
using argument_mistake = typename misplaced<operation_among<Args...>, std::decay_t<Args>...>::type;

template <class... Args>
concept are_misplaced = !std::is_void_v<operation_among<Args...>> &&
                        !std::same_as<argument_mistake<Args...>, mistake::none>;

/// Gives the one error, and the type that the call would have had.
template <class... Args>
task<result<value_of_t<operation_among<Args...>>>> refusal() {
  static_cast<void>(mistake::report<argument_mistake<Args...>>);
  std::terminate();
}

/// The same, started with the completion token that `args` may end in.
template <class... Args>
auto async_refusal(Args&&... args) {
  using last = boost::mp11::mp_back<boost::mp11::mp_list<std::decay_t<Args>...>>;
  using outcome = result<value_of_t<operation_among<Args...>>>;
  constexpr std::size_t token = sizeof...(Args) - asio::completion_token_for<last, void(outcome)>;
  return initiate<as_result>(
      refusal<Args...>(), {},
      std::get<token>(std::forward_as_tuple(std::forward<Args>(args)..., asio::use_awaitable)));
}

}  // namespace holdfast::detail
