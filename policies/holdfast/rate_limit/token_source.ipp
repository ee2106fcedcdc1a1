#pragma once

#include <holdfast/rate_limit/token_source.hpp>

namespace holdfast::detail {

/// Nothing if the fleet fails.
inline task<std::optional<token_grant>> ask_fleet(context& ctx, const rate_limit_options& given,
                                                  std::string_view partition, time_span max_wait) {
  const time_span interval = given.per / given.calls;
  const token_request request{partition, interval, interval * given.calls, max_wait};
  try {
    co_return co_await given.fleet->reserve(request);
  } catch (...) {
    report_store_failure(ctx);
  }
  co_return std::nullopt;
}

task<result<token_line*>> token_source::take(context& ctx, const rate_limit_options& given,
                                             std::string partition) {
  reserved_tokens::claim claim = given.fleet ? reserved_.claim_spare(ctx.now()) : nullptr;
  if (given.fleet && !claim) {
    // This process may have no other caller for a token that comes too late for this one.
    const time_span max_wait = patience_of(ctx, given.max_wait, 2 * last_took_.load());
    const std::optional<token_grant> grant = co_await ask_fleet(ctx, given, partition, max_wait);
    if (grant) note_answer(*grant, ctx.now());
    if (grant && !grant->is_granted) co_return failure(errc::rate_limited, grant->wait);
    if (grant) claim = reserved_.add(later(ctx.now(), grant->wait));
    if (ctx.stop_requested()) co_return ctx.stop_failure();
    if (!grant && given.calls_without_fleet == 0)
      co_return failure(errc::rate_limited, given.per / given.calls);
  }
  token_line& line = claim ? reserved_ : static_cast<token_line&>(bucket_);
  const result<void> token =
      co_await line.take(ctx, patience_of(ctx, given.max_wait), given.max_wait);
  if (!token) co_return token.error();
  co_return &line;
}

// The fleet's tokens are spent in this process's bucket too, or an outage would refill it.
void token_source::note_answer(const token_grant& grant, time_point now) {
  const std::lock_guard lock(mutex_);
  if (!pace_.is_shared) return;
  share_.note(grant, static_cast<int>(pace_.capacity / pace_.interval), pace_.interval, now);
  pace_own_bucket(now);
  if (grant.is_granted) bucket_.try_take(now);
}

void token_source::pace_own_bucket(time_point now) {
  if (!pace_.is_shared) return bucket_.set_pace(pace_.interval, pace_.capacity, now);
  // A small share may be less than one token in `per`, but a century's wait would overflow.
  const double longest = std::chrono::duration<double>(std::chrono::years(20)) / pace_.interval;
  const time_span interval = pace_.interval * std::min(1 / share_.part(), longest);
  bucket_.set_pace(interval, std::max(pace_.capacity, interval), now);
}

}  // namespace holdfast::detail
