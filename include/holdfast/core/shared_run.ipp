#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/core/run_table.hpp>
#include <holdfast/core/shared_run.hpp>

namespace holdfast::detail {

struct any_shared_run::state : recycled {
  state(context& ctx, run_kind kind) noexcept
      : table(*inner::call(ctx).runs.table), member(ctx, kind) {}

  void start_leading() {
    attempts_before = member.ctx.attempt() - 1;
    leader_watch.emplace(inner::scope(member.ctx), callback::to<&state::stop_leading>(*this));
  }

  void stop_leading() noexcept { table.stop_leading(member); }

  run_table& table;
  run_member member;
  std::optional<stop_watch> leader_watch;
  int attempts_before = 0;
};

// The compiler cannot tell if `lead` is given something that wraps the policy's `next`.
any_shared_run::any_shared_run(context& ctx, const std::type_info& purpose,
                               const std::type_info& value)
    : ctx_(ctx),
      state_(inner::call(ctx).runs.table != nullptr ? new state(ctx, {purpose, value}) : nullptr) {
  if (state_ == nullptr) refuse("shares_runs", "true in a policy that uses shared_run", "not");
}

any_shared_run::~any_shared_run() {
  state_->leader_watch.reset();
  leave();
  delete state_;
}

task<result<const void*>> any_shared_run::wait_for_leader(std::uint64_t mark) {
  run_member& self = state_->member;
  self.mark = mark;
  if (ctx_.stop_requested()) co_return ctx_.stop_failure();
  const run_table::entry place =
      state_->table.enter(self, ctx_.get_own<force_refresh>() == nullptr);
  if (place == run_table::entry::reentrant) co_return failure(errc::reentrant);
  if (place == run_table::entry::joins) {
    ctx_.emit(join_event{});
    const stop_watch watch(inner::scope(ctx_), self.woken.setter());
    co_await self.woken.wait();
    const bool is_stopped = ctx_.stop_requested();
    if (is_stopped) leave();
    if (self.outcome) co_return self.outcome.get();
    if (is_stopped) co_return ctx_.stop_failure();
    if (state_->table.is_refused(self)) co_return failure(errc::reentrant);
  }
  state_->start_leading();
  co_return nullptr;
}

bool any_shared_run::try_lead() {
  if (!state_->table.try_lead(state_->member)) return false;
  state_->start_leading();
  return true;
}

resource_hold& any_shared_run::hold() const noexcept { return *state_->member.identity; }

run_member* any_shared_run::member() const noexcept { return &state_->member; }

bool any_shared_run::is_detached() const noexcept {
  return state_->table.is_detached(state_->member);
}

bool any_shared_run::begin_write(bool holds_thread) noexcept {
  const std::thread::id writer = holds_thread ? std::this_thread::get_id() : std::thread::id();
  return !ctx_.stop_requested() && state_->table.begin_write(state_->member, writer);
}

bool any_shared_run::close() noexcept {
  state_->leader_watch.reset();
  return state_->table.close(state_->member);
}

int any_shared_run::attempts_as_leader() const noexcept {
  return ctx_.attempt() - 1 - state_->attempts_before;
}

void any_shared_run::deliver(const std::shared_ptr<const void>& outcome,
                             std::uint64_t latest_mark) noexcept {
  state_->table.deliver(state_->member, outcome, latest_mark);
}

void any_shared_run::leave() noexcept { state_->table.leave(state_->member); }

}  // namespace holdfast::detail

void holdfast::limit_shared_run(const context& ctx, time_span age) noexcept {
  detail::run_member* const leader = detail::inner::member(ctx);
  if (leader != nullptr) detail::inner::call(ctx).runs.table->limit_joining(*leader, age);
}
