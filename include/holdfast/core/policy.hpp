// What a policy is, and what it may declare about itself. See docs/extending.md.
#pragma once

#include <holdfast/base/awaited_temporary.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/call_info.hpp>
#include <holdfast/core/context.hpp>
#include <holdfast/core/live.hpp>
#include <holdfast/core/rebinding.hpp>
#include <holdfast/core/sleep.hpp>
#include <holdfast/core/surroundings.hpp>
#include <holdfast/failure_kind.hpp>
#include <holdfast/gauge.hpp>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

namespace holdfast {

/// The value type of the call that `Next` continues.
template <class Next>
using value_t = typename std::remove_cvref_t<Next>::value_type;

/// What a policy's coroutine returns, and what `next(ctx)` gives.
template <class Next>
using step = task<result<value_t<Next>>>;

/// What a policy's optional `shortcut(key, next)` returns: the call's result, if that is known
/// at once and nothing needs to run.
template <class Next>
using shortcut_result = std::optional<result<value_t<Next>>>;

/// Awaits `next` under a time limit. What ends after it is a timeout, by the clock.
template <class Next>
step<Next> within(context& ctx, time_limit limit, Next next) {
  context limited = ctx.child(limit);
  result<value_t<Next>> outcome = co_await next(limited);
  limited.discard_if_late(outcome);
  if (!outcome && outcome.error().code() == limit.code && limited.stop_requested() &&
      !ctx.stop_requested()) {
    ctx.emit(timeout_event{limit.code, limit.after});
  }
  co_return outcome;
}

/// For `using must_be_inside = policy_list<...>` and `must_be_outside`. It lists policies or roles.
template <class... Policies>
struct policy_list {};

/// The built-in policies, five of them with a fixed order. A policy that declares `using role =
/// ...` is matched by its role, whatever its template arguments.
namespace roles {

template <int Rank>
struct built_in {
  static constexpr int rank = Rank;
};

struct total_timeout : built_in<1> {};
struct cache : built_in<2> {};
struct dedupe : built_in<3> {};
struct retry : built_in<4> {};
struct timeout : built_in<5> {};

struct fallback {};
struct hedge {};
struct circuit_breaker {};
struct rate_limit {};
struct bulkhead {};
struct chaos {};
struct adaptive_limit {};
struct balance {};

}  // namespace roles

namespace detail {

template <class T>
struct any_next {
  using value_type = T;
  task<result<T>> operator()(context& ctx) const;
};

template <class Policy>
concept has_store = requires { typename Policy::store_type; };
template <class Policy>
concept requires_sync_store = Policy::requires_sync_store;
template <class Policy>
concept shares_runs = Policy::shares_runs;
template <class Policy>
concept needs_key = Policy::needs_key || shares_runs<Policy> || has_store<Policy>;
template <class Policy>
concept sets_deadline = Policy::sets_deadline;
template <class Policy>
concept leaves_work_behind = Policy::leaves_work_behind;
template <class Policy>
concept follows_attempts = Policy::follows_attempts;

}  // namespace detail

template <class Policy>
concept policy = requires(Policy& self, context& ctx, const detail::any_next<int>& next) {
  { self(ctx, next) } -> std::same_as<task<result<int>>>;
};

}  // namespace holdfast
