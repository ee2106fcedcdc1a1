// Picks the first of several mistakes, and finds those in handing an argument to a lazy call.
#pragma once

#include <holdfast/runtime/async_wait.hpp>
#include <holdfast/base/mistakes.hpp>
#include <holdfast/core/operation.hpp>

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/fold_left.hpp>
#include <boost/hana/type.hpp>

namespace holdfast::detail {

namespace hana = boost::hana;

template <class Fallback>
struct keep_first {
  template <class Found, class Candidate>
  constexpr auto operator()(hana::basic_type<Found>, hana::basic_type<Candidate>) const noexcept {
    return hana::basic_type<
        std::conditional_t<std::is_same_v<Found, Fallback>, Candidate, Found>>{};
  }
};

/// The first of `Types` that is not `Fallback`, if any.
template <class Fallback, class... Types>
using first_other_than =
    typename decltype(hana::fold_left(hana::basic_tuple<hana::basic_type<Types>...>{},
                                      hana::basic_type<Fallback>{}, keep_first<Fallback>{}))::type;

template <class... Mistakes>
using first_mistake = first_other_than<mistake::none, Mistakes...>;

template <class T>
concept not_a_stop_token = !std::same_as<std::remove_cvref_t<T>, std::stop_token>;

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

template <class Initiated>
concept is_for_co_await = coroutine<Initiated> || asio::is_async_operation<Initiated>::value;

/// Whether `Token` makes a call's initiation something that a coroutine awaits.
template <class Token, class T>
concept is_awaited_with = is_for_co_await<decltype(initiate<as_result>(
    std::declval<task<result<T>>>(), {}, std::declval<Token>()))>;

}  // namespace holdfast::detail
