// The innermost step: one call of the operation, where the lifetime rule says that it runs.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/call_options.hpp>
#include <holdfast/pipeline/remote_operation.hpp>

namespace holdfast::detail {

HOLDFAST_HOT inline int count_attempt(context& ctx) noexcept {
  const int number = inner::call(ctx).attempts.fetch_add(1, std::memory_order_relaxed) + 1;
  ctx.emit(attempt_event{number});
  return number;
}

HOLDFAST_HOT inline bool may_attempt(const context& ctx) noexcept {
  const auto* const once = ctx.get_own<at_most_once>();
  return !ctx.stop_requested() && (once == nullptr || once->try_spend());
}

inline failure why_no_attempt(const context& ctx) {
  if (ctx.stop_requested()) return ctx.stop_failure();
  return fail(std::logic_error("a policy asked for another attempt of an at_most_once call"));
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
void conclude(context& ctx, int attempt, result<T>& outcome) {
  if (outcome) [[likely]] {
    ctx.discard_if_late(outcome);
  } else if (ctx.stop_requested()) {
    outcome.set_error(late_failure(ctx, outcome.error()));
  } else {
    remember(ctx, outcome.error());
  }
  outcome.set_attempts(ctx.attempt() - 1);
  if (terms_recorder* const terms = inner::terms(ctx)) terms->sign(attempt, outcome);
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
  if (!may_attempt(ctx)) co_return why_no_attempt(ctx);
  const int number = count_attempt(ctx);
  const auto work = make_recycled<remote_operation<Op>>(ctx, op, number);
  remote_work::visit running(*work, ctx);
  co_await running.wait();
  const remote_work::ending ending = running.leave();
  if (ending != remote_work::ending::ended) co_return unfinished(ctx, ending);
  result<value_of_t<Op>> outcome = work->take_outcome();
  conclude(ctx, number, outcome);
  co_return outcome;
}

template <operation Op>
task<result<value_of_t<Op>>> attempt_in_place(context& ctx, Op& op) {
  using outcome_type = result<value_of_t<Op>>;
  if (!may_attempt(ctx)) co_return why_no_attempt(ctx);
  const call_info info(ctx, count_attempt(ctx));
  const parameter<Op> argument(info);
  ctx.reach_upstream();
  if constexpr (plain_function<Op>) {
    outcome_type outcome = outcome_of([&] {
      const function_mark mark(info);
      std::conditional_t<is_owned<Op>, Op, Op&> callee = op;
      return argument.pass_to(callee);
    });
    conclude(ctx, info.attempt(), outcome);
    co_return outcome;
  } else {
    outcome_type outcome = co_await task_outcome<Op>(op, argument);
    conclude(ctx, info.attempt(), outcome);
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

/// What stands where an operation would, and goes on in a way of its own.
template <class Step>
concept inner_step = Step::is_inner_step;

/// An operation with its type erased, so that policies are compiled once for each value type.
template <class T>
class operation_ref {
 public:
  template <class Op>
    requires operation<Op> || inner_step<Op>
  explicit operation_ref(Op& op) noexcept
      : op_(const_cast<void*>(static_cast<const void*>(std::addressof(op)))), kind_(&kind_of<Op>) {}

  task<result<T>> operator()(context& ctx) const { return kind_->attempt(ctx, op_); }
  bool is_attempt() const noexcept { return kind_->is_attempt; }

  /// Makes this refer to a copy, which the result owns. Null for an operation that is borrowed.
  std::shared_ptr<void> keep() {
    if (kind_->copy == nullptr) return nullptr;
    op_ = kind_->copy(op_);
    return {op_, kind_->destroy};
  }

 private:
  struct kind {
    task<result<T>> (*attempt)(context&, void*) = nullptr;
    bool is_attempt = false;
    void* (*copy)(void*) = nullptr;
    void (*destroy)(void*) = nullptr;
  };

  template <class Op>
  static task<result<T>> attempt_of(context& ctx, void* op) {
    if constexpr (inner_step<Op>) {
      return (*static_cast<Op*>(op))(ctx);
    } else {
      return attempt(ctx, *static_cast<Op*>(op));
    }
  }

  template <class Op>
  static constexpr kind kind_of = [] {
    using kept = std::remove_const_t<Op>;
    kind made{&attempt_of<Op>, !inner_step<Op>};
    if constexpr (is_owned<Op>) {
      made.copy = [](void* op) -> void* {
        return static_cast<void*>(new kept(*static_cast<Op*>(op)));
      };
      made.destroy = [](void* op) { delete static_cast<kept*>(op); };
    }
    return made;
  }();

  void* op_;
  const kind* kind_;
};

}  // namespace holdfast::detail
