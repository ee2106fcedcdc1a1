// The innermost step: one call of the operation, where the lifetime rule says that it runs.
#pragma once

#include <holdfast/pipeline/walk.hpp>
#include <holdfast/runtime/awaitable_work.hpp>
#include <holdfast/runtime/hosted_work.hpp>
#include <holdfast/runtime/worker_work.hpp>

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

/// A borrowed task does. So does a function that holds up nobody there, and need not be left
/// behind.
inline bool runs_in_place(context& ctx, const operation_kind& kind) noexcept {
  if (kind.call == nullptr) return kind.start != nullptr && kind.owned == nullptr;
  const host& where = inner::host(ctx);
  const bool may_stop = where.has_stop_token || inner::around(ctx).has_own_stop ||
                        inner::scope(ctx).deadline() != time_point::max();
  const bool is_alone =
      where.is_blocking && inner::call(ctx).batch == nullptr && !ctx.may_overlap();
  return is_alone && !(kind.owned != nullptr && may_stop);
}

/// Judges the outcome of an attempt, and says whether it came in time.
HOLDFAST_HOT inline bool conclude(context& ctx, int attempt, any_result& outcome) {
  const bool is_in_time = !ctx.stop_requested();
  if (outcome) [[likely]] {
    if (!is_in_time) ctx.discard_if_late(outcome);
  } else if (is_in_time) {
    // It is the cause of any later timeout or cancellation.
    const std::lock_guard lock(inner::host(ctx).lazy_mutex);
    inner::call(ctx).last_failure = outcome.error();
  } else {
    // What a stopped operation throws is more likely a reaction to the stop than the cause of it.
    const failure stopped = ctx.stop_failure();
    outcome.set_error(stopped.cause() != nullptr ? stopped : ctx.stop_failure(&outcome.error()));
  }
  outcome.set_attempts(ctx.attempt() - 1);
  if (terms_recorder* const terms = inner::terms(ctx)) terms->sign(attempt, outcome);
  // A hit in a nested pipeline is a fresh value for this one. A stale value or a fallback is not.
  if (outcome.source() == source::cache && inner::call(ctx).runs.id != nullptr) {
    outcome.set_source(source::fresh);
  }
  return is_in_time;
}

/// An attempt that runs away from its call's task. It has a copy of an owned operation.
template <class Work>
class remote_attempt : public Work {
 public:
  remote_attempt(context& ctx, const route& way, int attempt)
      : Work(ctx, {way.op.kind->owned != nullptr,
                   way.op.kind->takes_token || way.op.kind->takes_info, true}),
        op_kind_(*way.op.kind),
        copy_(way.op.copy()),
        key_(is_owned() && op_kind_.takes_info ? ctx.key() : std::string_view()),
        terms_(op_kind_.takes_info && inner::terms(ctx) != nullptr ? *inner::around(ctx).terms
                                                                   : nullptr),
        argument_{{this->stop_.get_token(), this->env_, inner::scope(ctx).deadline(), attempt,
                   &this->passed_on_.deadline, is_owned() ? key_ : ctx.key(),
                   this->passed_on_.values.get(), terms_.get()},
                  this->stop_.get_token()},
        slot_{way.value},
        site_{is_owned() ? copy_.address() : way.op.op, argument_, slot_} {}

  /// Leaves nothing of the user's for another thread to destroy later.
  any_result take_outcome() noexcept { return std::exchange(slot_.outcome, {}); }

 protected:
  bool is_owned() const noexcept { return op_kind_.owned != nullptr; }

  const operation_kind& op_kind_;
  boxed_value copy_;
  const std::string key_;
  const std::shared_ptr<terms_recorder> terms_;
  const operation_argument argument_;
  result_slot slot_;
  const attempt_site site_;
};

class function_attempt final : public remote_attempt<worker_work> {
  using remote_attempt::remote_attempt;

  void perform() noexcept override {
    const function_mark mark(argument_.info);
    try {
      op_kind_.call(site_);
    } catch (...) {
      slot_.set_thrown();
    }
    copy_ = {};
  }
};

class task_attempt final : public remote_attempt<hosted_work> {
  using remote_attempt::remote_attempt;

  task<void> perform() override {
    try {
      any_task work = op_kind_.start(site_);
      co_await started<any_task>{&work};
      work.finish(slot_);
    } catch (...) {
      slot_.set_thrown();
    }
    copy_ = {};
  }
};

class awaitable_attempt final : public remote_attempt<watched_awaitable> {
  using remote_attempt::remote_attempt;

  asio::awaitable<void> perform() override { return op_kind_.await(*this, site_); }

  void conclude(const std::exception_ptr& thrown) noexcept override {
    if (thrown) slot_.set_error(fail(thrown));
    copy_ = {};
  }
};

template <class Attempt>
any_step attempt_as(context& ctx, const route& way) {
  const int number = count_attempt(ctx);
  const auto work = make_recycled<Attempt>(ctx, way, number);
  remote_work::visit running(*work, ctx);
  co_await running.wait();
  const remote_work::ending ending = running.leave();
  if (ending == remote_work::ending::ended) {
    any_result outcome = work->take_outcome();
    conclude(ctx, number, outcome);
    co_return outcome;
  }
  if (ending != remote_work::ending::left_behind) --inner::call(ctx).attempts;
  co_return ending == remote_work::ending::refused ? reject(ctx, failure(errc::overloaded))
                                                   : ctx.stop_failure();
}

inline any_step attempt_remotely(context& ctx, const route& way) {
  if (way.op.kind->call != nullptr) return attempt_as<function_attempt>(ctx, way);
  if (way.op.kind->start != nullptr) return attempt_as<task_attempt>(ctx, way);
  return attempt_as<awaitable_attempt>(ctx, way);
}

}  // namespace holdfast::detail
