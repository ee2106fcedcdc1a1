// How an entity wakes, gets a place, and goes back to sleep.
#pragma once

#include <holdfast/actor/roster.hpp>
#include <holdfast/actor/system_state.hpp>

namespace holdfast::detail {

entity_state::entity_state(std::shared_ptr<roster> in, cell& entity)
    : family(std::move(in)), id(entity.name()), system(entity.system()) {
  in_line.of = in_idle.of = &entity;
}

entity_state::~entity_state() {
  if (system->is_inherited()) return;
  const std::lock_guard lock(family->directory_mutex_);
  const auto listed = family->directory_.find(id);
  if (listed != family->directory_.end() && listed->second.expired()) {  // Else it has a successor.
    family->directory_.erase(listed);
  }
}

cell_ptr roster::find(std::string_view id, const cell_ptr& parent, const maker& make) {
  if (parent->system()->is_inherited()) return make(std::string(id));
  cell_ptr made;  // Before the lock, which its destructor takes.
  const std::lock_guard lock(directory_mutex_);
  if (const auto listed = directory_.find(id); listed != directory_.end()) {
    if (cell_ptr found = listed->second.lock()) return found;
  }
  made = make(std::string(id));
  made->parent_ = parent;
  made->phase_ = cell::phase::asleep;
  made->entity_ = std::make_unique<entity_state>(shared_from_this(), *made);
  directory_.insert_or_assign(std::string(id), made);
  return made;
}

void roster::move(entity_state& entity, entity_state::standing to) noexcept {
  using enum entity_state::standing;
  const entity_state::standing from = std::exchange(entity.now, to);
  if (from == waiting) waiting_.erase(waiting_.iterator_to(entity.in_line));
  if (from == staying) staying_.erase(staying_.iterator_to(entity.in_line));
  if (from == going) --going_;
  if (from == yielding) --yielding_;
  if (to == waiting) waiting_.push_back(entity.in_line);
  if (to == staying) staying_.push_back(entity.in_line);
  if (to == going) ++going_;
  if (to == yielding) ++yielding_;
  if (from >= staying && to < staying) --live_;
  if (from < staying && to >= staying) ++live_;
  unlist_idle(entity);
}

void roster::unlist_idle(entity_state& entity) noexcept {
  if (std::exchange(entity.is_listed_idle, false)) idle_.erase(idle_.iterator_to(entity.in_idle));
}

void roster::note_rest(entity_state& entity) noexcept {
  if (entity.now != entity_state::standing::staying) return;
  unlist_idle(entity);
  idle_.push_back(entity.in_idle);
  entity.is_listed_idle = true;
}

// One that yields may be busy for long, so it does not spare an idle one.
void roster::settle() {
  while (!waiting_.empty() && live_ < max_live_) {
    cell& entity = *waiting_.front().of;
    move(*entity.entity_, entity_state::standing::staying);
    entity.take_place();
  }
  while (going_ < waiting_.size() && !idle_.empty()) {
    cell& entity = *idle_.front().of;
    unlist_idle(*entity.entity_);
    if (entity.ask_to_leave(true)) move(*entity.entity_, entity_state::standing::going);
  }
  while (going_ + yielding_ < waiting_.size() && !staying_.empty()) {
    cell& entity = *staying_.front().of;
    move(*entity.entity_, entity_state::standing::yielding);
    entity.ask_to_leave(false);
  }
}

std::optional<failure> cell::wake(std::unique_lock<std::mutex>& lock, bool can_wait) {
  while (phase_ == phase::asleep) {
    lock.unlock();
    std::optional<failure> refusal = line_up(can_wait);
    lock.lock();
    if (refusal) return refusal;
  }
  return std::nullopt;
}

std::optional<failure> cell::line_up(bool can_wait) {
  const cell_ptr above = parent();
  if (!above) return failure(errc::actor_stopped);
  roster& family = *entity_->family;
  const std::lock_guard family_lock(above->mutex_);
  std::unique_lock<std::mutex> lock(mutex_);
  if (phase_ != phase::asleep) return std::nullopt;
  if (above->is_interrupted() || above->is_draining_) return above->why_stopped();
  if (!family.has_room() && !can_wait) return failure(errc::mailbox_full);
  mail_.shut(!family.has_room());  // So that a sender who can wait does, and is held back.
  above->children_.insert(*this);
  self_ = shared_from_this();
  phase_ = phase::unborn;
  lock.unlock();
  family.move(*entity_, entity_state::standing::waiting);
  family.settle();
  return std::nullopt;
}

void cell::take_place() {
  const std::lock_guard lock(mutex_);
  entity_->has_place = true;
  mail_.shut(false);
  mail_.admit_senders();
  schedule();
}

bool cell::ask_to_leave(bool only_if_idle) {
  if (system_->is_inherited()) return false;
  const std::lock_guard lock(mutex_);
  if (only_if_idle && (tasks_ != 0 || mail_.has_mail())) return false;
  entity_->must_leave = entity_->has_place;
  schedule();
  return true;
}

void cell::tell_of_rest() {
  entity_->has_told_of_rest = true;
  const cell_ptr above = parent();
  const std::lock_guard family_lock(above->mutex_);
  entity_->family->note_rest(*entity_);
  entity_->family->settle();
}

void cell::leave() {
  std::unique_lock<std::mutex> lock(mutex_);
  if (phase_ != phase::working) return;
  phase_ = phase::leaving;
  lock.unlock();
  for (const cell_ptr& each : all_children()) each->stop();
}

// With both locks held, at the end of a life.
bool cell::prepare_next_life() {
  const bool goes_on = phase_ == phase::leaving && mail_.has_mail();
  entity_->has_place = entity_->must_leave = false;
  entity_->has_worked = entity_->has_told_of_rest = false;
  entity_->family->move(*entity_, entity_state::standing::away);
  stop_tasks_ = std::stop_source(std::nostopstate);
  if (!goes_on) {
    is_draining_ = false;
    return false;
  }
  phase_ = phase::unborn;
  entity_->family->move(*entity_, entity_state::standing::waiting);
  return true;
}

}  // namespace holdfast::detail
