// An attempt whose beginning and end are told to the observers that have asked for those.
#pragma once

#include <holdfast/core/surroundings.hpp>
#include <holdfast/pipeline/attempt.hpp>

namespace holdfast::detail {

template <class T>
task<result<T>> followed_attempt(context& ctx, operation_ref<T> op, const observer_link& by);

/// Each such observer, from `link` outward, gets a context of its own for the values that it adds.
template <class T>
task<result<T>> attempt_for(const observer_link* link, context& ctx, operation_ref<T> op) {
  while (link != nullptr && !link->sees_scopes) link = link->outer;
  return link == nullptr || ctx.stop_requested() ? op(ctx) : followed_attempt(ctx, op, *link);
}

template <class T>
task<result<T>> followed_attempt(context& ctx, operation_ref<T> op, const observer_link& by) {
  context inside = ctx.child();
  added_values added(inside);
  inside.tell(by.observer, attempt_begin_event{added.values()});
  task<result<T>> work = run_in(inside, attempt_for(by.outer, inside, op));
  result<T> outcome = co_await std::move(work);
  inside.tell(by.observer, attempt_end_event{outcome ? nullptr : &outcome.error()});
  co_return outcome;
}

}  // namespace holdfast::detail
