#pragma once

#include <holdfast/rate_limit/token_line.hpp>

namespace holdfast::detail {

task<result<void>> token_line::take(context& ctx, time_span patience, time_span max_wait) {
  waiter self(*this, ctx);
  const time_point until = later(ctx.now(), max_wait);
  if (const std::optional<failure> refusal = join(self, patience)) co_return *refusal;
  if (!self.has_token) co_await self.place.wait(until);
  for (;;) {
    nap coming(self);
    const std::optional<time_point> due = next_look(coming, until);
    if (!due) break;
    co_await run_in(coming.inside, try_sleep_for(ctx.env().time_until(*due)));
  }
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  if (!self.has_token.exchange(false)) co_return failure(errc::rate_limited, interval());
  co_return result<void>::success();
}

void token_line::record(bool was_wasted) {
  const std::lock_guard lock(mutex_);
  line_.record(was_wasted);
}

std::optional<failure> token_line::join(waiter& self, time_span patience) {
  const std::lock_guard lock(mutex_);
  const time_point now = self.ctx.now();
  hand_out(now);
  self.has_token = !has_waiters() && take_one(now);
  if (self.has_token) return std::nullopt;
  const time_span expected = std::max(token_for(waiting_), now) - now;
  if (expected > patience || (self.ctx.is_spare() && waiting_ != 0)) {
    return failure(errc::rate_limited, expected);
  }
  self.is_waiting = true;
  if (waiting_++ == 0) line_.has_caught_up();
  self.place.join();
  hand_out(now);
  return std::nullopt;
}

std::optional<time_point> token_line::next_look(nap& coming, time_point until) {
  waiter& self = coming.sleeper;
  const std::lock_guard lock(mutex_);
  const time_point now = self.ctx.now();
  if (self.ctx.stop_requested()) leave(self);
  hand_out(now);
  self.asleep_in = &coming.inside;
  if (timekeeper_ == &self && now < until) return std::min(token_for(0), until);
  leave(self);
  return std::nullopt;
}

void token_line::leave(waiter& self) noexcept {
  if (!std::exchange(self.is_waiting, false)) return;
  self.place.leave();
  if (timekeeper_ == &self) timekeeper_ = nullptr;
  --waiting_;
}

void token_line::hand_out(time_point now) noexcept {
  while (waiting_ != 0) {
    if (timekeeper_ == nullptr) timekeeper_ = &line_.wake_first();
    const time_point due = token_for(0);
    if (due > now) return;
    was_late(now - due, now);
    if (!take_one(now)) return;
    waiter& served = line_.serve();
    served.has_token = true;
    // A token that was given back comes early. Used late, it would make a burst with the next.
    if (&served == timekeeper_) served.wake();
    leave(served);
  }
}

}  // namespace holdfast::detail
