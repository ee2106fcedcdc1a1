// How an actor passes over the asks that it cannot answer in time.
#pragma once

#include <holdfast/actor/roster.hpp>
#include <holdfast/actor/system_state.hpp>

namespace holdfast::detail {

failure too_far_behind() {
  return fail(std::system_error(errc::mailbox_full, "too far behind to answer in time"));
}

bool cell::takes_up(question_ptr asked, const any_value& message) {
  asked_ = std::move(asked);
  if (!asked_) return true;
  const time_point now = system_->env.now();
  const auto has_more_mail = [this] {
    const std::lock_guard lock(mutex_);
    return mail_.has_mail();
  };
  if (passes_over(message, now, backlog_.is_hopeless(*asked_, now) && has_more_mail())) {
    return false;
  }
  asked_->left_mailbox_at = now;
  return true;
}

// The entities of a family queue together, for their places and in their journal.
bool cell::goes_on_with(const any_value& message) {
  if (!asked_) return true;
  const time_point now = system_->env.now();
  if (passes_over(message, now, entity_ && entity_->family->backlog.is_hopeless(*asked_, now))) {
    return false;
  }
  asked_->read_journal_at = now;
  return true;
}

bool cell::passes_over(const any_value& message, time_point now, bool is_hopeless) {
  const question::asker state = asked_->state;
  if (state == question::asker::has_answer) return false;
  const bool has_timed_out = now >= asked_->times_out_at;
  if (has_timed_out || state == question::asker::has_given_up) {
    asked_->refused = question::refusal::too_late;
    bury(message,
         failure(has_timed_out || now >= asked_->deadline ? errc::timeout : errc::cancelled));
    return true;
  }
  if (!is_hopeless) return false;
  asked_->refused = question::refusal::behind;
  bury(message, too_far_behind());
  return true;
}

void cell::note_end_of(question& asked, bool is_answered) {
  asked.state = is_answered ? question::asker::has_answer : question::asker::has_given_up;
  ask_shedder* const of_family = entity_ ? &entity_->family->backlog : nullptr;
  if (is_answered) {
    if (asked.refused != question::refusal::none) return;
    backlog_.note_answer();
    if (of_family != nullptr) of_family->note_answer();
    return;
  }
  const time_point now = system_->env.now();
  backlog_.note_waste(asked, asked.left_mailbox_at, now);
  if (of_family != nullptr) of_family->note_waste(asked, asked.read_journal_at, now);
}

}  // namespace holdfast::detail
