// The right to load one key, among all the processes that share a Redis.
#pragma once

#include <holdfast/redis/connection.hpp>
#include <holdfast/runtime/repeating_chore.hpp>

namespace holdfast::detail {

/// A TTL as Redis takes it: rounded down, but at least 1.
inline std::string whole_milliseconds(time_span span) {
  return std::to_string(std::max<std::int64_t>(1, span / std::chrono::milliseconds(1)));
}

/// A Redis key that holds a random token. Whatever removes or overwrites the value removes it too,
/// and a load stores its value only while the token is still there.
class redis_lease : pinned {
 public:
  redis_lease(redis_connection& connection, std::string name, time_span duration)
      : connection_(connection), name_(std::move(name)), duration_(duration) {}

  ~redis_lease() {
    renewal_.reset();
    if (may_be_held_) connection_.tell({"EVAL", release_script, "1", name_, token_});
  }

  /// `key` is for reports.
  task<bool> try_take(std::string_view key) {
    may_be_held_ = true;  // Even if no answer comes.
    redis_command take{"SET", name_, token_, "NX", "PX", whole_milliseconds(duration_)};
    const redis_reply reply = co_await connection_.ask(std::move(take), key);
    may_be_held_ = !reply.is_nil();
    if (may_be_held_) {
      renewal_.emplace(environment(), duration_ / 3, [this] {
        connection_.tell({"EVAL", renew_script, "1", name_, token_, whole_milliseconds(duration_)});
      });
    }
    co_return may_be_held_;
  }

  const std::string& token() const noexcept { return token_; }

  /// Says that a write has removed the token.
  void used_up() noexcept { may_be_held_ = false; }

 private:
  static constexpr const char* release_script =
      "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";
  static constexpr const char* renew_script =
      "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";

  redis_connection& connection_;
  const std::string name_;
  const time_span duration_;
  const std::string token_ = std::to_string(random_source()());
  bool may_be_held_ = false;
  std::optional<repeating_chore> renewal_;
};

}  // namespace holdfast::detail
