// The tokens of one partition of a rate limit: the fleet's, or else this process's own.
#pragma once

#include <holdfast/rate_limit.hpp>
#include <holdfast/rate_limit/fleet_share.hpp>
#include <holdfast/rate_limit/reserved_tokens.hpp>
#include <holdfast/rate_limit/token_bucket.hpp>

namespace holdfast::detail {

/// A token that comes at the deadline is of no use.
inline time_span patience_of(const context& ctx, time_span max_wait,
                             time_span margin = {}) noexcept {
  const time_span left = ctx.remaining();
  const time_span useful =
      left - std::min<time_span>(margin, left / 2) - std::chrono::nanoseconds(1);
  return std::clamp(useful, {}, max_wait);
}

/// Of this process's own bucket.
struct token_pace {
  time_span interval;  ///< Between tokens.
  time_span capacity;  ///< The time in which it fills.
  bool is_shared;      ///< The bucket keeps to this process's share of that pace.
};

class token_source {
 public:
  using rules = token_pace;

  token_source(const rules& pace, const std::string& /*name*/)
      : bucket_(pace.interval, pace.capacity), reserved_(pace.interval), pace_(pace) {}

  void set_rules(const rules& pace, time_point now) {
    const std::lock_guard lock(mutex_);
    pace_ = pace;
    pace_own_bucket(now);
    reserved_.set_interval(pace.interval);
  }

  bool is_at_rest(time_point now) const noexcept { return bucket_.is_at_rest(now); }
  double own_tokens(time_point now) { return bucket_.tokens(now); }
  std::int64_t waiting() const noexcept { return bucket_.waiting() + reserved_.waiting(); }
  bool try_take_own(time_point now) noexcept { return bucket_.try_take(now); }

  /// Waits for a token, and gives the line that it came through. `partition` names it to the fleet.
  task<result<token_line*>> take(context& ctx, const rate_limit_options& given,
                                 std::string partition);

  /// How long a success with a fleet's token has taken.
  void note_success(time_span took) noexcept { last_took_ = took; }

 private:
  void note_answer(const token_grant& grant, time_point now);
  void pace_own_bucket(time_point now);  // With the lock held.

  token_bucket bucket_;
  reserved_tokens reserved_;
  std::atomic<time_span> last_took_{};

  std::mutex mutex_;  // Guards the rest.
  token_pace pace_;
  fleet_share share_;
};

}  // namespace holdfast::detail
