// What a policy calls in order to go on to the policies inside it, and then to the operation.
#pragma once

#include <holdfast/core/boxed_value.hpp>
#include <holdfast/core/context.hpp>
#include <holdfast/core/task.hpp>

namespace holdfast {

/// The value type of the call that `Next` continues.
template <class Next>
using value_t = typename std::remove_cvref_t<Next>::value_type;

/// What a policy's coroutine returns, and what `next(ctx)` gives.
template <class Next>
using step = task<result<value_t<Next>>>;

namespace detail {
struct route;
}

/// The `next` of a policy that is compiled once, for values of any type. Valid until the call ends.
struct any_next {
  using value_type = boxed_value;

  task<any_result> operator()(context& ctx) const;

  /// Runs `work` as a background call, with a `next` of its own. False, and nothing runs, if the
  /// operation is borrowed.
  bool leave_behind(context& ctx, std::function<task<void>(context&, any_next)> work) const;

  const detail::route* way;
  std::size_t place;
};

using any_step = step<any_next>;

/// The same, for a policy that also wants to know the type of what is in the box.
template <class T>
struct any_next_of : any_next {};

}  // namespace holdfast
