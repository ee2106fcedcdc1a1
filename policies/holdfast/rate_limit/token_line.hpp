// The tasks that wait for tokens, which fall due at known times.
#pragma once

#include <holdfast/core/rebinding.hpp>
#include <holdfast/core/sleep.hpp>
#include <holdfast/sync/triage_line.hpp>

namespace holdfast::detail {

/// One waiter, the timekeeper, sleeps until the next token. Whoever wakes hands out all that are
/// due.
class token_line : pinned {
 public:
  explicit token_line(time_span interval) noexcept : interval_(interval) {}

  /// Fails with `errc::rate_limited`: at once if the token would not come within `patience`, and
  /// after `max_wait` if others have gone first. One that is stopped has spent nothing.
  task<result<void>> take(context& ctx, time_span patience, time_span max_wait);

  /// Says whether a call that waited for its token was stopped before it had any good of it.
  void record(bool was_wasted);

  std::int64_t waiting() const noexcept { return waiting_; }
  void set_interval(time_span interval) noexcept { interval_.store(interval); }

 protected:
  ~token_line() = default;

  time_span interval() const noexcept { return interval_.load(); }
  bool has_waiters() const noexcept { return waiting_ != 0; }

  /// Under the lock: the times of the tokens have changed.
  void look_again(time_point now) noexcept {
    hand_out(now);
    if (timekeeper_ != nullptr) timekeeper_->wake();
  }

  // These four are called under the lock.

  /// When there is a token for the waiter that has so many ahead of it.
  virtual time_point token_for(std::int64_t ahead) const noexcept = 0;
  virtual bool take_one(time_point now) noexcept = 0;
  virtual void give_back(time_point now) noexcept = 0;

  /// A waiter is about to take a token that fell due earlier.
  virtual void was_late(time_span /*by*/, time_point /*now*/) noexcept {}

  std::mutex mutex_;  // Guards the line, and each waiter.

 private:
  struct waiter {
    waiter(token_line& on, context& caller)
        : of(on), ctx(caller), place(on.line_, on.mutex_, caller, *this) {}

    ~waiter() {
      const std::lock_guard lock(of.mutex_);
      of.leave(*this);
      if (has_token) of.give_back(ctx.now());
      of.hand_out(ctx.now());
    }

    void wake() const noexcept {
      if (asleep_in != nullptr) asleep_in->request_stop();
    }

    token_line& of;
    context& ctx;
    context* asleep_in = nullptr;
    bool is_waiting = false;
    std::atomic<bool> has_token{false};
    triage_line<waiter>::place place;
  };

  /// One sleep of the timekeeper's, from which it can be woken early.
  struct nap {
    explicit nap(waiter& of) noexcept : sleeper(of) {}

    ~nap() {
      const std::lock_guard lock(sleeper.of.mutex_);
      sleeper.asleep_in = nullptr;
    }

    waiter& sleeper;
    context inside = sleeper.ctx.child();
  };

  std::optional<failure> join(waiter& self, time_span patience);

  /// When the timekeeper should look again. Nothing once the sleeper has stopped waiting.
  std::optional<time_point> next_look(nap& coming, time_point until);
  void leave(waiter& self) noexcept;
  void hand_out(time_point now) noexcept;

  std::atomic<time_span> interval_;
  std::atomic<std::int64_t> waiting_{0};  // The size of the line, for readers with no lock.
  triage_line<waiter> line_;
  waiter* timekeeper_ = nullptr;
};

}  // namespace holdfast::detail
