// One rate limit for a fleet, on a RedisStore's connection and the server's clock.
#pragma once

#include <holdfast/redis/store.hpp>
#include <holdfast/shared_bucket.hpp>

namespace holdfast {

/// For `rate_limit_options.fleet`. Processes share a limit if they give the same prefix and `name`.
class RedisRateLimit final : public shared_bucket {
 public:
  RedisRateLimit(std::shared_ptr<RedisStore> redis, std::string name)
      : redis_(std::move(redis)), name_(std::move(name)) {
    require_set("RedisRateLimit's store", redis_);
    require_key(name_);
  }

  task<token_grant> reserve(token_request request) override {
    const detail::redis_connection& connection = redis_->connection_;
    detail::redis_words words =
        detail::words_of("EVAL", script, "1", connection.names().rate(name_, request.partition),
                         microseconds_in(request.interval), microseconds_in(request.capacity),
                         microseconds_in(request.max_wait));
    detail::redis_command command = detail::script_on(1, std::move(words));
    command.is_dispensable = true;
    task<detail::redis_reply> asked = connection.ask(std::move(command), name_);
    const detail::redis_reply reply = co_await std::move(asked);
    co_return token_grant{reply.items.at(0).number != 0,
                          std::chrono::microseconds(reply.items.at(1).number), reply[2].number};
  }

 private:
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

  static std::string microseconds_in(time_span span) {
    return codec<double>::encode(std::chrono::duration<double, std::micro>(span).count());
  }

  const std::shared_ptr<RedisStore> redis_;
  const std::string name_;
};

}  // namespace holdfast
