// What an actor does next, and when.
#pragma once

#include <holdfast/actor/roster.hpp>
#include <holdfast/actor/timer_table.hpp>
#include <holdfast/actor/turn_runner.hpp>

namespace holdfast::detail {

// Under the lock, so that the actor cannot stop, and its system go, meanwhile.
void cell::schedule() {
  if (turn_ != turn::none || has_ended()) return;
  turn_ = turn::queued;
  turn_runner::schedule(*system_, self_);
}

void cell::interrupt() {
  has_news_.store(true, std::memory_order_relaxed);
  schedule();
}

cell::step cell::choose() {
  has_news_.store(false, std::memory_order_relaxed);
  if (has_ended()) return step::rest;
  if (!crashes_.empty()) return step::decide;
  if (is_interrupted()) {
    if (phase_ == phase::stopping && mail_.has_lent()) return step::drop;
    if ((tasks_ != 0 && !is_abandoned_) || !children_.empty()) return step::rest;
    return phase_ == phase::resetting ? step::restart : step::end;
  }
  if (phase_ == phase::unborn && tasks_ == 0 && (!entity_ || entity_->has_place)) {
    phase_ = phase::starting;
    return step::start;
  }
  if (phase_ != phase::working || undecided_ != 0 || tasks_ >= max_concurrent_) {
    return step::rest;
  }
  return choose_work();
}

// Mail comes in batches, and after each come the timers that were due when it was lent: only some
// of them, if more mail is waiting.
cell::step cell::choose_work() {
  if (mail_.has_lent()) return step::handle;
  timer_table* const timers = is_draining_ ? nullptr : timers_.get();
  if (timers != nullptr && timers->has_ready() &&
      (!mail_.has_mail() || !timers->has_had_share(mail_.batch_size()))) {
    return step::ring;
  }
  if (entity_ && entity_->must_leave && (entity_->has_worked || !mail_.has_mail())) {
    return step::leave;
  }
  if (timers != nullptr) timers->look(system_->env.now());
  if (mail_.lend()) return step::handle;
  if (timers != nullptr && timers->has_ready()) return step::ring;
  if (timers != nullptr && timers->armed != timers->next()) return step::arm;
  return tasks_ != 0 ? step::rest : choose_rest();
}

cell::step cell::choose_rest() {
  if (is_draining_) return step::close;
  if (entity_ && !entity_->has_told_of_rest) return step::tell_of_rest;
  const bool may_idle = idle_ && (!timers_ || timers_->empty());
  if (may_idle && !idle_->was_busy && system_->env.passed(idle_->until)) {
    if (entity_) return step::leave;
    is_draining_ = true;  // Under this lock, so that no message is accepted and then dropped.
    return step::close;
  }
  mail_.shrink();
  return may_idle && (idle_->was_busy || idle_->is_due) ? step::watch : step::rest;
}

void cell::take_turn(turn_runner& runner) noexcept {
  int budget = 512;  // Messages, before the other work on the loop has its turn.
  std::unique_lock<std::mutex> lock(mutex_);
  if (turn_ != turn::queued) return;  // Only after `abandon`.
  turn_ = turn::running;
  for (step next = choose(); next != step::rest; next = choose()) {
    if ((next == step::handle || next == step::ring) && budget == 0) {
      turn_ = turn::queued;
      return turn_runner::post(*system_, self_);
    }
    lock.unlock();
    switch (next) {
      case step::start: start(); break;
      case step::handle: handle_mail(runner, budget); break;
      case step::ring:
        --budget;
        runner.let_go();
        ring();
        break;
      case step::arm: arm_timers(); break;
      case step::tell_of_rest: tell_of_rest(); break;
      case step::leave: leave(); break;
      case step::decide: decide(); break;
      case step::restart: restart(); break;
      case step::watch: watch_idleness(); break;
      case step::close: close_drained(); break;
      case step::drop: drop_mail(); break;
      case step::end: end(); break;
      case step::rest: break;
    }
    lock.lock();
  }
  turn_ = turn::none;
}

void cell::note_work() noexcept {
  if (idle_) idle_->was_busy.store(true, std::memory_order_relaxed);
  if (!entity_) return;
  entity_->has_worked = true;
  entity_->has_told_of_rest = false;
}

void cell::handle_mail(turn_runner& runner, int& budget) {
  note_work();
  do {
    runner.let_go();
    const std::size_t index = mail_.take();
    if (mail_.has_senders()) {
      const std::lock_guard lock(mutex_);
      mail_.admit_senders();
    }
    --budget;
    if (!handle(index)) return;
  } while (budget != 0 && mail_.has_lent() && !has_news_.load(std::memory_order_relaxed));
}

void cell::started() {
  if (idle_) idle_->was_busy = true;
  const std::lock_guard lock(mutex_);
  if (phase_ == phase::starting) phase_ = phase::working;
}

void cell::launch(task<void> work) {
  std::unique_lock<std::mutex> lock(mutex_);
  ++tasks_;
  if (!stop_tasks_.stop_possible()) {
    stop_tasks_ = std::stop_source();
    if (is_interrupted()) stop_tasks_.request_stop();
  }
  const std::stop_token token = stop_tasks_.get_token();
  lock.unlock();
  system_->loop->launch(std::move(work), token, [self = shared_from_this()] {
    const std::lock_guard ended(self->mutex_);
    --self->tasks_;
    self->schedule();
  });
}

// The alarm is not moved for each message: when it comes too early, it is set again.
void cell::watch_idleness() {
  if (idle_->was_busy.exchange(false)) {
    idle_->until = later(system_->env.now(), shutdown_after_);
  }
  if (idle_->alarm && !idle_->is_due.exchange(false)) return;
  idle_->alarm.emplace(system_->loop->timers(), idle_->until, timer_kind::deadline,
                       callback::to<&cell::on_idle_alarm>(*this));
}

void cell::on_idle_alarm() noexcept {
  const std::lock_guard lock(mutex_);
  idle_->is_due = true;
  schedule();
}

}  // namespace holdfast::detail
