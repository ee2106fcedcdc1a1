// The innermost step: one call of the operation, where the lifetime rule says that it runs.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/core/call_options.hpp>
#include <holdfast/pipeline/remote_operation.hpp>

namespace holdfast::detail {

HOLDFAST_HOT inline int count_attempt(context& ctx) noexcept {
  const int number = inner::call(ctx).attempts.fetch_add(1, std::memory_order_relaxed) + 1;
  ctx.emit(attempt_event{number});
  return number;
}

/// Remembers a failure that came in time, as the cause of a later timeout or cancellation.
inline void remember(context& ctx, const failure& error) {
  const std::lock_guard lock(inner::host(ctx).lazy_mutex);
  inner::call(ctx).last_failure = error;
}

/// What a stopped operation throws is more likely a reaction to the stop than news, so an
/// earlier failure comes first as the cause.
inline failure late_failure(context& ctx, const failure& error) {
  failure stopped = ctx.stop_failure();
  return stopped.cause() != nullptr ? stopped : ctx.stop_failure(&error);
}

template <class T>
void conclude(context& ctx, result<T>& outcome) {
  if (outcome) [[likely]] {
    ctx.discard_if_late(outcome);
  } else if (ctx.stop_requested()) {
    outcome.set_error(late_failure(ctx, outcome.error()));
  } else {
    remember(ctx, outcome.error());
  }
  outcome.set_attempts(ctx.attempt() - 1);
  // Another pipeline's hit is news to this one. Its stale value or fallback must not pass for news.
  if (outcome.source() == source::cache && inner::call(ctx).runs.id != nullptr) {
    outcome.set_source(source::fresh);
  }
}

/// Why remote work that did not end gave no outcome.
inline failure unfinished(context& ctx, remote_work::ending ending) {
  if (ending != remote_work::ending::left_behind) --inner::call(ctx).attempts;
  return ending == remote_work::ending::refused ? reject(ctx, failure(errc::overloaded))
                                                : ctx.stop_failure();
}

template <operation Op>
task<result<value_of_t<Op>>> attempt_remotely(context& ctx, Op& op) {
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  const auto work = make_recycled<remote_operation<Op>>(ctx, op, count_attempt(ctx));
  remote_work::visit running(*work, ctx);
  co_await running.wait();
  const remote_work::ending ending = running.leave();
  if (ending != remote_work::ending::ended) co_return unfinished(ctx, ending);
  result<value_of_t<Op>> outcome = work->take_outcome();
  conclude(ctx, outcome);
  co_return outcome;
}

template <operation Op>
task<result<value_of_t<Op>>> attempt_in_place(context& ctx, Op& op) {
  using outcome_type = result<value_of_t<Op>>;
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  const call_info info(ctx, count_attempt(ctx));
  const parameter<Op> argument(info);
  ctx.reach_upstream();
  if constexpr (plain_function<Op>) {
    outcome_type outcome = outcome_of([&] {
      const function_mark mark(info);
      std::conditional_t<is_owned<Op>, Op, Op&> callee = op;
      return argument.pass_to(callee);
    });
    conclude(ctx, outcome);
    co_return outcome;
  } else {
    outcome_type outcome = co_await task_outcome<Op>(op, argument);
    conclude(ctx, outcome);
    co_return outcome;
  }
}

template <operation Op>
task<result<value_of_t<Op>>> attempt(context& ctx, Op& op) {
  if constexpr (plain_function<Op>) {
    const host& where = inner::host(ctx);
    const bool may_stop = where.has_stop_token || inner::around(ctx).has_own_stop ||
                          inner::scope(ctx).deadline() != time_point::max();
    const bool is_alone =
        where.is_blocking && inner::call(ctx).batch == nullptr && !inner::around(ctx).may_overlap;
    if (is_alone && !(is_owned<Op> && may_stop)) return attempt_in_place(ctx, op);
    return attempt_remotely(ctx, op);
  } else if constexpr (is_task<returned_t<Op>> && !is_owned<Op>) {
    return attempt_in_place(ctx, op);
  } else {
    return attempt_remotely(ctx, op);
  }
}

/// The lifetime rule, for a deadline that only run time knows of.
template <operation Op>
void require_stoppable(bool has_deadline) {
  if (!is_unstoppable<Op> || !has_deadline) return;
  refuse("an operation with captures, in a pipeline with a deadline, or with call_options.within,",
         "given a std::stop_token to obey, or owned(fn, args...)", "neither");
}

/// An operation with its type erased, so that policies are compiled once for each value type.
template <class T>
class operation_ref {
 public:
  template <operation Op>
  explicit operation_ref(Op& op) noexcept
      : op_(const_cast<void*>(static_cast<const void*>(std::addressof(op)))),
        attempt_(
            [](context& ctx, void* erased) { return attempt(ctx, *static_cast<Op*>(erased)); }) {}

  task<result<T>> operator()(context& ctx) const { return attempt_(ctx, op_); }

 private:
  void* op_;
  task<result<T>> (*attempt_)(context&, void*);
};

}  // namespace holdfast::detail
