// How an actor joins its family, takes messages in, and stops.
#pragma once

#include <holdfast/actor/behaviour.hpp>
#include <holdfast/actor/roster.hpp>
#include <holdfast/actor/timer_table.hpp>
#include <holdfast/actor/turn_runner.hpp>

namespace holdfast::detail {

cell::cell(std::shared_ptr<system_state> system, actor_options& options, mailbox& mail)
    : system_(std::move(system)),
      name_(std::move(options.name)),
      allowed_restarts_(options.restarts),
      shutdown_after_(options.shutdown_after),
      max_concurrent_(options.max_concurrent),
      handles_late_asks_(options.handles_late_asks),
      mail_(mail),
      idle_(shutdown_after_ != forever ? std::make_unique<idle_watch>() : nullptr) {
  if (!options.on_crash && !options.on_child_crash && !options.after_stop) return;
  hooks_ =
      std::make_unique<hooks>(hooks{std::move(options.on_crash), std::move(options.on_child_crash),
                                    std::move(options.after_stop)});
}

cell::~cell() = default;

const environment& cell::env() const noexcept { return system_->env; }

std::string cell::path() const {
  std::vector<std::string> names;
  for (auto each = shared_from_this(); each && each != system_->root.lock();
       each = each->parent()) {
    names.push_back(each->name().empty() ? "(unnamed)" : each->name());
  }
  std::string joined;
  for (auto name = names.rbegin(); name != names.rend(); ++name) joined.append("/").append(*name);
  return joined.empty() ? "/" : joined;
}

std::vector<cell_ptr> cell::children() {
  std::vector<cell_ptr> open = all_children();
  std::erase_if(open, [](const cell_ptr& each) {
    const std::lock_guard lock(each->mutex_);
    return each->is_closed();
  });
  return open;
}

std::vector<cell_ptr> cell::all_children() {
  if (system_->is_inherited()) return {};
  std::vector<cell_ptr> all;
  const std::lock_guard lock(mutex_);
  for (cell& each : children_) all.push_back(each.shared_from_this());
  return all;
}

cell_ptr cell::child(std::string_view name) {
  if (system_->is_inherited()) return nullptr;
  const std::lock_guard lock(mutex_);
  cell* const found = open_child(name);
  return found != nullptr ? found->shared_from_this() : nullptr;
}

// A child that is stopping has given up its name, so of those that share one only the newest
// counts.
cell* cell::open_child(std::string_view name) {
  auto newest = children_.upper_bound(name);
  if (name.empty() || newest == children_.begin() || (--newest)->name() != name) return nullptr;
  const std::lock_guard lock(newest->mutex_);
  return newest->is_closed() ? nullptr : &*newest;
}

void cell::enter(const cell_ptr& parent) {
  parent_ = parent;
  if (system_->is_inherited()) return forget(true);
  std::unique_lock<std::mutex> family;
  if (parent) {
    family = std::unique_lock<std::mutex>(parent->mutex_);
    if (parent->is_interrupted()) {
      family.unlock();
      phase_ = phase::stopped;
      return forget(true);
    }
    if (parent->open_child(name()) != nullptr) {
      refuse("actor_options.name", "unique among siblings", '"' + name() + "\", which is taken");
    }
    parent->children_.insert(*this);
  }
  const std::lock_guard lock(mutex_);
  self_ = shared_from_this();
  if (parent) return schedule();
  phase_ = phase::working;
}

failure cell::why_stopped() const {
  if (!cause_ || phase_ < phase::stopping) return failure(errc::actor_stopped);
  return {errc::actor_stopped, {}, cause_.get()};
}

failure cell::made_before_fork() {
  return fail(
      std::system_error(errc::actor_stopped, "its system was made before a fork: make a new one"));
}

std::optional<failure> cell::deliver(envelope given, const any_value& shown) {
  if (system_->is_inherited()) return made_before_fork();
  std::unique_lock<std::mutex> lock(mutex_);
  std::optional<failure> refusal;
  if (phase_ == phase::asleep) [[unlikely]] {
    refusal = wake(lock, given.needs_no_room);
  }
  if (!refusal && !is_closed() && mail_.offer(given)) [[likely]] {
    if (turn_ == turn::queued) turn_runner::hurry(*this);
    if (tasks_ < max_concurrent_) schedule();
    return std::nullopt;
  }
  if (!refusal) refusal = is_closed() ? why_stopped() : failure(errc::mailbox_full);
  lock.unlock();
  bury(shown, *refusal);
  return refusal;
}

task<result<void>> cell::deliver_when_room(envelope given, any_value shown) {
  if (system_->is_inherited()) co_return made_before_fork();
  context& ctx = co_await current_context();
  if (!ctx.stop_requested()) {
    task_line<envelope>::place place(mail_.senders, mutex_, ctx, given);
    bool must_wait = false;
    {
      std::unique_lock<std::mutex> lock(mutex_);
      if (!wake(lock, true) && !is_closed()) {
        place.join();
        mail_.admit_senders();
        must_wait = !given.is_accepted;
        if (given.is_accepted) schedule();
      }
    }
    if (must_wait) co_await place.wait();
  }
  if (given.is_accepted) co_return result<void>::success();

  std::unique_lock<std::mutex> lock(mutex_);
  const failure closed = why_stopped();
  lock.unlock();
  const failure reason = ctx.stop_requested() ? ctx.stop_failure() : closed;
  bury(shown, reason);
  co_return reason;
}

void cell::bury(const any_value& message, const failure& reason) const {
  if (system_->wants_dead_letters) system_->tell(dead_letter{path(), message, reason});
}

void cell::bury(const dropped_mail& mail, const failure& reason) const {
  const dropping replies(reason);
  if (mail) mail([&](const any_value& message) { bury(message, reason); });
}

// Parents first, so that none gains a child that is missed; and with no recursion, for deep trees.
template <std::invocable<cell&> Visit>
void cell::for_subtree(Visit visit) {
  std::deque<cell_ptr> left{shared_from_this()};
  for (; !left.empty(); left.pop_front()) {
    visit(*left.front());
    for (cell_ptr& each : left.front()->all_children()) left.push_back(std::move(each));
  }
}

void cell::stop(const failure* cause) {
  if (system_->is_inherited()) return;
  for_subtree([&](cell& each) { each.stop_alone(&each == this ? cause : nullptr); });
}

void cell::stop_alone(const failure* cause) {
  std::unique_lock<std::mutex> lock(mutex_);
  if (phase_ >= phase::asleep) return;
  phase_ = phase::stopping;
  auto other_cause = cause != nullptr ? std::make_unique<const failure>(*cause) : nullptr;
  cause_.swap(other_cause);
  mail_.refuse_senders();
  const dropped_mail mail = mail_.drop(turn_ != turn::running);
  const failure reason = why_stopped();
  std::stop_source tasks = stop_tasks_;
  interrupt();
  lock.unlock();
  tasks.request_stop();
  bury(mail, reason);
}

void cell::drain() {
  if (system_->is_inherited()) return;
  const std::lock_guard lock(mutex_);
  if (has_ended()) return;
  is_draining_ = true;
  mail_.refuse_senders();
  schedule();
}

// Only now do the children drain, as this actor may have been passing its messages on to them.
void cell::close_drained() {
  stop_alone(nullptr);
  for (const cell_ptr& each : all_children()) each->drain();
}

void cell::abandon() {
  for_subtree([](cell& each) {
    const std::lock_guard lock(each.mutex_);
    each.is_abandoned_ = true;
    if (each.turn_ == turn::queued) each.turn_ = turn::none;  // A dying context destroys turns.
    each.schedule();
  });
}

void cell::drop_mail() {
  std::unique_lock<std::mutex> lock(mutex_);
  const dropped_mail mail = mail_.drop(true);
  const failure reason = why_stopped();
  lock.unlock();
  bury(mail, reason);
}

void cell::end() {
  if (idle_) idle_->alarm.reset();
  drop_timers();
  std::unique_lock<std::mutex> lock(mutex_);
  const bool is_in_use = tasks_ != 0;  // By a task that was abandoned.
  const failure reason = why_stopped();
  lock.unlock();

  const bool can_return = is_entity() && !is_in_use;
  if (!is_in_use) {
    if (hooks_ && hooks_->after_stop && !system_->skips_after_stop) {
      const actor_context<> self(shared_from_this());
      const result<void> ran = outcome_of([&] { hooks_->after_stop(state(), self); });
      if (!ran) report({}, ran.error(), directive::stop);
    }
    const dropping replies(reason);
    forget(!can_return);
  }
  if (!can_return) hooks_.reset();  // They may hold a reference to it.
  leave_family(can_return);
}

void cell::leave_family(bool can_return) {
  std::unique_ptr<const failure> last_cause;  // To be destroyed with no lock held.
  const cell_ptr above = parent();
  std::unique_lock<std::mutex> family;
  if (above) family = std::unique_lock<std::mutex>(above->mutex_);
  std::unique_lock<std::mutex> lock(mutex_);
  if (!is_entity() || !prepare_next_life()) {
    if (above) above->children_.erase(above->children_.iterator_to(*this));
    if (can_return) last_cause.swap(cause_);
    phase_ = can_return ? phase::asleep : phase::stopped;
    self_.reset();  // The turn has another.
    mail_.shrink();
    mutex_.notify_all();
    if (above && above->children_.empty() && above->is_interrupted()) above->schedule();
  }
  lock.unlock();
  if (is_entity()) entity_->family->settle();
}

bool cell::has_stopped() {
  if (system_->is_inherited()) return true;
  const std::lock_guard lock(mutex_);
  return has_ended();
}

task<result<void>> cell::until_stopped() {
  if (system_->is_inherited()) co_return made_before_fork();
  const context& ctx = co_await current_context();
  const bool is_over = co_await mutex_.wait([this] { return has_ended(); });
  if (!is_over) co_return ctx.stop_failure();
  if (!is_entity() && cause_) co_return *cause_;
  co_return result<void>::success();
}

}  // namespace holdfast::detail
