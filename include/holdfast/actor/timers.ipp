// How an actor's timers are set, and wake it.
#pragma once

#include <holdfast/actor/behaviour.hpp>
#include <holdfast/actor/system_state.hpp>
#include <holdfast/actor/timer_table.hpp>

namespace holdfast::detail {

bool cell::set_timer(std::string name, time_span delay, timed_message message) {
  if (system_->is_inherited()) return false;
  std::optional<timed_message> replaced;
  const std::lock_guard lock(mutex_);
  if (is_interrupted() || is_draining_) return false;
  if (!timers_) timers_ = std::make_unique<timer_table>();
  replaced = timers_->cancel(name);
  timers_->set(std::move(name), later(system_->env.now(), delay), std::move(message));
  schedule();
  return true;
}

bool cell::cancel_timer(std::string_view name) {
  if (system_->is_inherited()) return false;
  std::optional<timed_message> cancelled;
  const std::lock_guard lock(mutex_);
  if (timers_) cancelled = timers_->cancel(name);
  if (!cancelled) return false;
  if (idle_) idle_->was_busy = true;
  schedule();
  return true;
}

void cell::ring() {
  std::unique_lock<std::mutex> lock(mutex_);
  if (is_interrupted() || !timers_->has_ready()) return;
  const timed_message due = timers_->take(system_->env.now());
  lock.unlock();
  note_work();
  asked_.reset();
  const result<std::shared_ptr<void>> message = outcome_of(std::cref(due.make));
  if (!message) return report({}, message.error(), directive::resume);
  handle(envelope{due.tag, message->get()});
}

void cell::arm_timers() {
  std::unique_lock<std::mutex> lock(mutex_);
  const timer_table::wake_up next = timers_->armed = timers_->next();
  lock.unlock();
  timers_->alarm.emplace(system_->loop->timers(), next.at, next.kind,
                         callback::to<&cell::on_timer_alarm>(*this));
}

void cell::on_timer_alarm() noexcept {
  const std::lock_guard lock(mutex_);
  if (timers_) timers_->armed = {};
  schedule();
}

void cell::drop_timers() {
  std::unique_ptr<timer_table> dropped;
  const std::lock_guard lock(mutex_);
  dropped.swap(timers_);
}

}  // namespace holdfast::detail
