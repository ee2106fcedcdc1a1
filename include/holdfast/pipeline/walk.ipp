#pragma once

#include <holdfast/pipeline/attempt.hpp>
#include <holdfast/pipeline/stages.hpp>

namespace holdfast {

any_step any_next::operator()(context& ctx) const {
  return detail::run_in(ctx, detail::walk_on<boxed_value>(*this));
}

void passage::finish_with(any_step rest) noexcept { walk_.work.hold(std::move(rest)); }

void passage::refuse_value(const std::type_info& given) const {
  throw std::logic_error("holdfast: a policy gave a value of type " +
                         any_value(nullptr, given).type_name() + " in place of " +
                         any_value(nullptr, walk_.slot.kind->type).type_name());
}

void passage::refuse_state(const std::type_info& wanted) {
  throw std::logic_error("holdfast: kept() finds no state of type " +
                         any_value(nullptr, wanted).type_name() + ": call keep() for it first");
}

namespace detail {

void result_slot::set_error(const failure& error) noexcept { outcome.set_error(error); }

void result_slot::set_thrown() noexcept { outcome.set_error(fail(std::current_exception())); }

/// Tells one observer when an attempt begins and ends, in a context of its own for what it adds.
struct followed_attempt {
  static void enter(void* link, passage& call) {
    context& inside = call.make_child();
    auto& added = call.keep<added_values>(inside);
    inside.tell(observer_of(link), attempt_begin_event{added.values()});
  }

  static void leave(void* link, passage& call, any_result& outcome) {
    call.inside().tell(observer_of(link), attempt_end_event{outcome ? nullptr : &outcome.error()});
  }

  static const event_observer& observer_of(void* link) noexcept {
    return static_cast<const observer_link*>(link)->observer;
  }

  static constexpr stage as_stage{&enter, &leave};
};

walk::~walk() {
  state_.work.reset();
  argument_.reset();
  while (innermost_ != nullptr) delete std::exchange(innermost_, innermost_->around_);
}

HOLDFAST_HOT inline bool walk::enter(const stage& into, void* policy, any_next next,
                                     context*& ctx) {
  passage& call = *(innermost_ = new passage(state_, into, policy, next, *ctx, innermost_));
  if (!into.takes_no_time) state_.now = time_point::min();
  if (into.enter != nullptr) into.enter(policy, call);
  if (state_.work || state_.is_refused) return false;
  if (!into.takes_no_time) state_.now = time_point::min();
  call.is_to_leave_ = into.leave != nullptr;
  ctx = &call.inside();
  return true;
}

HOLDFAST_HOT inline void walk::go_in(context& first) {
  const route& way = *from_.way;
  context* ctx = &first;
  for (std::size_t at = from_.place; at < way.end; ++at) {
    void* const policy = way.policies[at].policy;
    if (policy != nullptr && !enter(*way.stages[at], policy, {&way, at + 1}, ctx)) return;
  }
  if (way.op.kind->go_on != nullptr) {
    way.op.kind->go_on(way.op.op, *ctx, state_.work);
    return state_.work.run_in(*ctx);
  }
  for (const observer_link* each = inner::around(*ctx).observers; each != nullptr;
       each = each->outer) {
    if (each->sees_scopes && !ctx->stop_requested()) {
      enter(followed_attempt::as_stage, const_cast<observer_link*>(each), {&way, way.end}, ctx);
    }
  }
  attempt(*ctx);
}

HOLDFAST_HOT inline void walk::attempt(context& ctx) {
  const operation_ref op = from_.way->op;
  if (!may_attempt(ctx, state_.now)) return state_.slot.set_error(why_no_attempt(ctx));
  if (!runs_in_place(ctx, *op.kind)) {
    auto remote = std::make_unique<remote_visit>(ctx, *from_.way);
    if (remote->has_ended()) return void(is_in_time_ = remote->finish(outcome()));
    return state_.work.hold(run_in(ctx, remote_visit::wait_for(std::move(remote))));
  }
  argument_.emplace(ctx, count_attempt(ctx), op.kind->takes_token);
  attempting_ = &ctx;
  ctx.reach_upstream();
  if (op.kind->start != nullptr) {
    op.kind->start({op.op, *argument_, state_.slot}, state_.work);
    return state_.work.run_in(ctx);
  }
  const function_mark mark(argument_->info);
  boxed_value copy = op.copy();
  op.kind->call({op.kind->owned != nullptr ? copy.address() : op.op, *argument_, state_.slot});
}

// Once the work has suspended, another thread may end it, and go on with this walk.
HOLDFAST_HOT inline bool walk::go_out() noexcept {
  for (;;) {
    if (state_.work) {
      if (innermost_ != nullptr) state_.work.run_in(innermost_->outer_);
      if (!state_.work.start(callback::to<&walk::resume>(*this))) return false;
      collect();
    }
    if (innermost_ == nullptr) return true;
    leave(*innermost_);
    if (!state_.work) delete std::exchange(innermost_, innermost_->around_);
  }
}

HOLDFAST_HOT inline void walk::collect() noexcept {
  if (state_.work) state_.work.finish(state_.slot);
  is_in_time_ = false;
  if (attempting_ == nullptr) return;
  is_in_time_ =
      conclude(*std::exchange(attempting_, nullptr), argument_->info.attempt(), outcome());
  argument_.reset();
}

HOLDFAST_HOT inline void walk::leave(passage& left) noexcept {
  try {
    if (std::exchange(left.has_limit_, false) && !is_in_time_) {
      enforce_limit(left.outer_, *left.child_, outcome());
    }
    if (!std::exchange(left.is_to_leave_, false)) return;
    is_in_time_ = is_in_time_ && left.stage_.takes_no_time;
    left.stage_.leave(left.policy_, left, outcome());
  } catch (...) {
    state_.work.reset();
    state_.slot.set_thrown();
  }
}

bool walk::start(context& ctx, callback on_end) noexcept {
  on_end_ = on_end;
  try {
    go_in(ctx);
  } catch (...) {
    state_.work.reset();
    state_.slot.set_thrown();
  }
  if (attempting_ != nullptr && !state_.work) collect();
  return go_out();
}

void walk::resume() noexcept {
  collect();
  if (go_out()) on_end_();
}

}  // namespace detail
}  // namespace holdfast
