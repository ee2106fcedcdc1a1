#pragma once

#include <holdfast/redis/changes.hpp>
#include <holdfast/redis_rate_limit.hpp>

namespace holdfast {

task<token_grant> RedisRateLimit::reserve(token_request request) {
  using namespace redis_detail;

  // The key holds the microseconds until the bucket is full, and when that was so. The two are
  // apart because a double as large as the time has too few digits left for an interval. A clock
  // that has gone back counts as having stood still.
  //
  // The count of tokens is the nine digits after the third decimal, where a release that does not
  // know of it takes it for less than a nanosecond. The key stays a minute longer for its sake.
  static constexpr const char* script =
      "local time = redis.call('TIME') "
      "local now = time[1] * 1e6 + time[2] "
      "local debt, since = string.match(redis.call('GET', KEYS[1]) or '', '^(%d+%.%d+) (%d+)$') "
      "local count = tonumber(string.match(debt or '', '%.%d%d%d(%d+)$') or 0) "
      "debt = string.match(debt or '', '^%d+%.%d%d?%d?') "
      "debt = math.max((debt or 0) - math.max(now - (since or now), 0), 0) + ARGV[1] "
      "local wait = math.max(math.ceil(debt - ARGV[2] - 0.0005), 0) "
      "if wait > tonumber(ARGV[3]) then return {0, wait, count} end "
      "count = count % 999999999 + 1 "
      "redis.call('SET', KEYS[1], string.format('%.3f%09d %.0f', debt, count, now), "
      "'PX', string.format('%.0f', debt / 1000 + 60000)) "
      "return {1, wait, count}";

  const auto microseconds_in = [](std::chrono::duration<double, std::micro> span) {
    return codec<double>::encode(span.count());
  };
  const redis_connection& redis = *redis_->changes_;
  task<redis_reply> asked = redis.ask(
      dispensable(eval<1>(script, redis.names().rate(name_, request.partition),
                          microseconds_in(request.interval), microseconds_in(request.capacity),
                          microseconds_in(request.max_wait))),
      name_);
  const redis_reply reply = co_await std::move(asked);
  co_return token_grant{reply.items.at(0).number != 0,
                        std::chrono::microseconds(reply.items.at(1).number), reply[2].number};
}

}  // namespace holdfast
