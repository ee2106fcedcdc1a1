// The innermost step: one call of the operation, where the lifetime rule says that it runs.
#pragma once

#include <holdfast/core/terms_recorder.hpp>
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

/// `now` is a reading of the clock, if there is one.
HOLDFAST_HOT inline bool may_attempt(context& ctx, time_point now) noexcept {
  const auto* const once = ctx.get_own<at_most_once>();
  return !inner::scope(ctx).stop_requested(now) && (once == nullptr || once->try_spend());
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
  return is_alone && (kind.owned == nullptr || !may_stop);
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
        slot{way.value},
        op_kind_(*way.op.kind),
        copy_(way.op.copy()),
        key_(is_owned() && op_kind_.takes_info ? ctx.key() : std::string_view()),
        terms_(op_kind_.takes_info && inner::terms(ctx) != nullptr ? *inner::around(ctx).terms
                                                                   : nullptr),
        argument_{call_info{this->stop_.get_token(), this->env_, inner::scope(ctx).deadline(),
                            attempt, &this->passed_on_.deadline, is_owned() ? key_ : ctx.key(),
                            this->passed_on_.values.get(), terms_.get()},
                  op_kind_.takes_token ? this->stop_.get_token() : std::stop_token()},
        site_{is_owned() ? copy_.address() : way.op.op, argument_, slot} {}

  result_slot slot;

 protected:
  bool is_owned() const noexcept { return op_kind_.owned != nullptr; }

  const operation_kind& op_kind_;
  boxed_value copy_;
  const std::string key_;
  const std::shared_ptr<terms_recorder> terms_;
  const operation_argument argument_;
  const attempt_site site_;
};

class function_attempt final : public remote_attempt<worker_work> {
  using remote_attempt::remote_attempt;

  void perform() noexcept override {
    const function_mark mark(argument_.info);
    try {
      op_kind_.call(site_);
    } catch (...) {
      slot.set_thrown();
    }
    copy_ = {};
  }
};

class task_attempt final : public remote_attempt<hosted_work> {
  using remote_attempt::remote_attempt;

  task<void> perform() override {
    try {
      any_task work;
      op_kind_.start(site_, work);
      co_await started<any_task>{&work};
      work.finish(slot);
    } catch (...) {
      slot.set_thrown();
    }
    copy_ = {};
  }
};

class awaitable_attempt final : public remote_attempt<watched_awaitable> {
  using remote_attempt::remote_attempt;

  asio::awaitable<void> perform() override { return op_kind_.await(*this, site_); }

  void conclude(const std::exception_ptr& thrown) noexcept override {
    if (thrown) slot.set_error(fail(thrown));
    copy_ = {};
  }
};

/// The side of a remote attempt that stays with its call.
class remote_visit : public recycled, pinned {
 public:
  remote_visit(context& ctx, const route& way)
      : ctx_(ctx), number_(count_attempt(ctx)), work_(make(way)), visit_(*work_, ctx) {}

  bool has_ended() const noexcept { return visit_.has_ended(); }

  static any_step wait_for(std::unique_ptr<remote_visit> self) {
    co_await self->visit_.wait();
    any_result outcome;
    self->finish(outcome);
    co_return outcome;
  }

  /// As `conclude`. It leaves nothing of the user's for another thread to destroy later.
  bool finish(any_result& outcome) {
    using ending = remote_work::ending;
    const ending how = visit_.leave();
    if (how == ending::ended) {
      outcome = std::exchange(slot_->outcome, {});
      return conclude(ctx_, number_, outcome);
    }
    if (how != ending::left_behind) --inner::call(ctx_).attempts;
    outcome =
        how == ending::refused ? reject(ctx_, failure(errc::overloaded)) : ctx_.stop_failure();
    return false;
  }

 private:
  template <class Attempt>
  std::shared_ptr<remote_work> make_as(const route& way) {
    auto made = make_recycled<Attempt>(ctx_, way, number_);
    slot_ = &made->slot;
    return made;
  }

  std::shared_ptr<remote_work> make(const route& way) {
    if (way.op.kind->call != nullptr) return make_as<function_attempt>(way);
    return way.op.kind->start != nullptr ? make_as<task_attempt>(way)
                                         : make_as<awaitable_attempt>(way);
  }

  context& ctx_;
  const int number_;
  result_slot* slot_ = nullptr;
  const std::shared_ptr<remote_work> work_;
  remote_work::visit visit_;
};

}  // namespace holdfast::detail
