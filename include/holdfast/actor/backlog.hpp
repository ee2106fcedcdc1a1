// Which asks are still worth an actor's time.
//
// A queue that is too long starts each message just before its asker gives up, so no answer is of
// use and the retries keep it too long. Messages keep their order, so the cure is to refuse those
// that have too little time left. How much is too little is learnt from answers that came too late.
#pragma once

#include <holdfast/base/config.hpp>
#include <holdfast/time_span.hpp>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>

namespace holdfast::detail {

/// What an actor knows of the `ask` that a message came with. Times are on the actor's clock.
struct question : pinned {
  enum class asker : unsigned char { waits, has_answer, has_given_up };
  enum class refusal : unsigned char { none, too_late, behind };

  question(time_point now, time_span timeout, time_span until_stop) noexcept
      : asked_at(now),
        times_out_at(later(now, timeout)),
        deadline(std::min(times_out_at, later(now, until_stop))) {}

  void give_up() noexcept { state = asker::has_given_up; }

  const time_point asked_at;
  const time_point times_out_at;
  const time_point deadline;  ///< That, or the end of the asker's own time.
  std::atomic<asker> state{asker::waits};
  std::atomic<refusal> refused{refusal::none};
  std::atomic<time_point> left_mailbox_at{time_point::max()};
  std::atomic<time_point> read_journal_at{time_point::max()};
};

using question_ptr = std::shared_ptr<question>;

/// For one queue. Thread-safe.
class ask_shedder : pinned {
  using span = time_point::duration;

 public:
  /// Whether an ask that has reached the head of the queue would be answered too late.
  bool is_hopeless(const question& asked, time_point now) const {
    if (!has_learnt_) return false;
    const std::lock_guard lock(mutex_);
    span allowed = asked.deadline - asked.asked_at;
    if (is_recent(patience_, now)) allowed = std::min(allowed, patience_);
    const span waited = now - asked.asked_at;
    return is_recent(allowed, now) && has_queued(waited, allowed) && allowed - waited < needed_;
  }

  void note_answer() noexcept {
    if (has_learnt_) hang_ups_ = 0;
  }

  /// The asker has given up `now`, on a message that left this queue at `started`.
  void note_waste(const question& asked, time_point started, time_point now) {
    const span allowed = now - asked.asked_at;
    if (started > now || !has_queued(started - asked.asked_at, allowed)) return;
    const std::lock_guard lock(mutex_);
    if (!is_recent(patience_, now)) patience_ = {};
    if (now < asked.deadline && ++hang_ups_ >= hang_ups_in_a_pattern) patience_ = allowed;
    needed_ = std::max(is_recent(allowed, now) ? needed_ : span(), 2 * (now - started));
    learnt_at_ = now;
    has_learnt_ = true;
  }

 private:
  static constexpr int hang_ups_in_a_pattern = 3;

  // An ask that has hardly waited is always served, and its fate says nothing about the queue.
  static bool has_queued(span waited, span allowed) noexcept { return waited > allowed / 8; }

  // What was learnt lasts for twice an ask's own time, so refusals cannot outlast their cause.
  bool is_recent(span allowed, time_point now) const noexcept {
    return (now - learnt_at_) / 2 < allowed;
  }

  std::atomic<bool> has_learnt_{false};
  std::atomic<int> hang_ups_{0};  // In a row: askers who were stopped before any deadline.
  mutable std::mutex mutex_;      // Guards the rest.
  time_point learnt_at_;
  span needed_{};
  span patience_{};  // How long such askers stay.
};

}  // namespace holdfast::detail
