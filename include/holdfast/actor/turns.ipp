// What an actor does next, and when.
#pragma once

#include <holdfast/actor/cell.hpp>

namespace holdfast::detail {

// Under the lock, so that the actor cannot stop, and its system go, meanwhile.
void cell::schedule() {
  if (turn_ != turn::none || phase_ == phase::stopped) return;
  turn_ = turn::queued;
  turn_runner::schedule(*system_, self_);
}

void cell::interrupt() {
  has_news_.store(true, std::memory_order_relaxed);
  schedule();
}

cell::step cell::choose() {
  has_news_.store(false, std::memory_order_relaxed);
  if (phase_ == phase::stopped) return step::rest;
  if (!crashes_.empty()) return step::decide;
  if (is_interrupted()) {
    if (phase_ == phase::stopping && mail_.has_lent()) return step::drop;
    if ((tasks_ != 0 && !is_abandoned_) || !children_.empty()) return step::rest;
    return phase_ == phase::stopping ? step::end : step::restart;
  }
  if (phase_ == phase::unborn && tasks_ == 0) {
    phase_ = phase::starting;
    return step::start;
  }
  if (phase_ != phase::working || undecided_ != 0 || tasks_ >= max_concurrent_) {
    return step::rest;
  }
  if (mail_.lend()) return step::handle;
  if (tasks_ != 0) return step::rest;
  if (is_draining_) return step::close;
  if (idle_ && !idle_->was_busy && system_->env.passed(idle_->until)) {
    is_draining_ = true;  // Under this lock, so that no message is accepted and then dropped.
    return step::close;
  }
  mail_.shrink();
  return idle_ && (idle_->was_busy || idle_->is_due) ? step::watch : step::rest;
}

void cell::take_turn(turn_runner& runner) noexcept {
  int budget = 512;  // Messages, before the other work on the loop has its turn.
  std::unique_lock<std::mutex> lock(mutex_);
  if (turn_ != turn::queued) return;  // Only after `abandon`.
  turn_ = turn::running;
  for (step next = choose(); next != step::rest; next = choose()) {
    if (next == step::handle && budget == 0) {
      turn_ = turn::queued;
      return turn_runner::post(*system_, self_);
    }
    lock.unlock();
    switch (next) {
      case step::start: start(); break;
      case step::handle: handle_mail(runner, budget); break;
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

void cell::handle_mail(turn_runner& runner, int& budget) {
  if (idle_) idle_->was_busy = true;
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
  const std::lock_guard lock(mutex_);
  if (phase_ == phase::starting) phase_ = phase::working;
}

void cell::launch(task<void> work) {
  if (idle_) idle_->was_busy = true;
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
  if (std::exchange(idle_->was_busy, false)) {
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
