// What follows a crash: who decides, and how the decision is carried out.
#pragma once

#include <holdfast/actor/behaviour.hpp>
#include <holdfast/actor/system_state.hpp>

namespace holdfast::detail {

void cell::report(const any_value& message, const failure& error, directive decision) const {
  system_->tell(crash_report{path(), message, error, decision});
}

void cell::crashed(crash fault) {
  fault.waiting.push_back(shared_from_this());
  const std::lock_guard lock(mutex_);
  if (phase_ == phase::stopped) return;  // Its task was abandoned.
  ++undecided_;
  crashes_.push_back(std::move(fault));
  interrupt();
}

void cell::decide() {
  std::unique_lock<std::mutex> lock(mutex_);
  crash fault = std::move(crashes_.front());
  crashes_.pop_front();
  const bool is_moot = is_interrupted();
  const directive under_way = phase_ == phase::resetting ? directive::reset : directive::stop;
  const failure stopped = phase_ == phase::resetting ? failure(errc::cancelled) : why_stopped();
  lock.unlock();

  cell& culprit = *fault.waiting.front();
  if (!is_moot) {
    decide(fault);
  } else if (&culprit != this && fault.waiting.back()->is_at_work()) {  // It is draining.
    const directive decision = decide_for_child(fault);
    fault.waiting.back()->carry_out(decision == directive::escalate ? directive::stop : decision,
                                    fault);
  } else if (fault.error.code() != std::errc::operation_canceled) {
    culprit.report(fault.message, fault.error, under_way);
  } else {  // It only obeyed.
    fault.error = stopped;
    if (fault.message) culprit.bury(fault.message, stopped);
  }
  if (is_moot && &culprit == this) resume();
  const dropping replies(fault.error);
  fault.owner.reset();
}

void cell::decide(crash& fault) {
  if (fault.waiting.back().get() != this) {
    const directive for_child = decide_for_child(fault);
    if (for_child != directive::escalate) return fault.waiting.back()->carry_out(for_child, fault);
    fault.waiting.push_back(shared_from_this());
    const std::lock_guard lock(mutex_);
    ++undecided_;
  }
  const directive decision =
      hooks_ && hooks_->on_crash ? consult(hooks_->on_crash, fault, *this) : directive::stop;
  if (decision != directive::escalate) return carry_out(decision, fault);

  const cell_ptr above =
      parent();  // The root never escalates, and no parent ends before its child.
  const std::lock_guard lock(above->mutex_);
  above->crashes_.push_back(std::exchange(fault, {}));
  above->interrupt();
}

directive cell::decide_for_child(crash& fault) const {
  if (!hooks_ || !hooks_->on_child_crash) return directive::escalate;
  return consult(hooks_->on_child_crash, fault, *fault.waiting.back());
}

bool cell::is_at_work() {
  const std::lock_guard lock(mutex_);
  return !is_interrupted();
}

directive cell::consult(const supervisor& hook, crash& fault, cell& about) const {
  const actor_context<> ctx(about.shared_from_this());
  const result<directive> said = outcome_of([&] { return hook(fault.message, fault.error, ctx); });
  if (!said) report({}, said.error(), directive::stop);
  return said.value_or(directive::stop);
}

void cell::carry_out(directive decision, crash& fault) {
  // With no state there is nothing to resume.
  cell& culprit = *fault.waiting.front();
  if (decision == directive::resume && !fault.message) {
    return culprit.carry_out(directive::reset, fault);
  }

  const bool resets = decision == directive::reset || decision == directive::reset_all;
  if (resets) reset(&fault.error);
  if (!resets && decision != directive::resume) stop(&fault.error);
  const cell_ptr above = parent();
  if (above && (decision == directive::reset_all || decision == directive::stop_all)) {
    for (const cell_ptr& sibling : above->all_children()) {
      if (sibling.get() == this) continue;
      resets ? sibling->reset(nullptr) : sibling->stop(&fault.error);
    }
  }
  culprit.report(fault.message, fault.error, decision);
  for (const cell_ptr& each : fault.waiting) each->resume();
}

void cell::resume() {
  const std::lock_guard lock(mutex_);
  --undecided_;
  schedule();
}

/// Only a reset with a `cause` of the actor's own is delayed, and counts towards its limit.
void cell::reset(const failure* cause) {
  std::unique_lock<std::mutex> lock(mutex_);
  if (is_interrupted() || (phase_ == phase::unborn && cause == nullptr)) return;
  phase_ = phase::resetting;
  if (cause != nullptr) cause_ = std::make_unique<const failure>(*cause);
  std::stop_source tasks = stop_tasks_;
  std::vector<cell_ptr> of_this_life;
  for (cell& each : children_) of_this_life.push_back(each.shared_from_this());
  interrupt();
  lock.unlock();
  tasks.request_stop();
  for (const cell_ptr& each : of_this_life) each->stop();
}

void cell::restart() {
  std::unique_lock<std::mutex> lock(mutex_);
  if (phase_ != phase::resetting) return;
  const std::unique_ptr<const failure> cause = std::move(cause_);
  lock.unlock();

  time_span delay;
  if (cause) {
    const restart_options& allowed = allowed_restarts_;
    if (!restarts_) restarts_ = std::make_unique<restart_history>();
    std::deque<time_point>& times = restarts_->times;
    const time_point now = system_->env.now();
    while (!times.empty() && later(times.front(), allowed.within) <= now) times.pop_front();
    if (std::cmp_greater_equal(times.size(), allowed.limit)) {
      const failure given_up(errc::too_many_restarts, {}, cause.get());
      report({}, given_up, directive::stop);
      return stop(&given_up);
    }
    if (times.empty()) restarts_->delays.emplace(allowed.delay, allowed.max_delay);
    times.push_back(now);
    delay = restarts_->delays->next(system_->env.random());
  }

  drop_timers();
  forget(false);
  lock.lock();
  if (phase_ != phase::resetting) return;
  phase_ = phase::unborn;
  stop_tasks_ = std::stop_source(std::nostopstate);
  lock.unlock();
  if (delay.count() == 0) return;
  launch([](time_span span) -> task<void> { co_await try_sleep_for(span); }(delay));
}

}  // namespace holdfast::detail
