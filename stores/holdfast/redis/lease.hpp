// The right to load one key, among all the processes that share a Redis.
#pragma once

#include <holdfast/redis/changes.hpp>
#include <holdfast/runtime/repeating_chore.hpp>

namespace holdfast::detail {

/// A TTL as Redis takes it: rounded down, but at least 1.
inline std::string whole_milliseconds(time_span span) {
  return std::to_string(std::max<std::int64_t>(1, span / std::chrono::milliseconds(1)));
}

/// A Redis key that holds a random token. Whatever removes or overwrites the value removes it too,
/// and a load stores its value only while the token is still there.
///
/// Its holder renews it far more often than it must, so that the time which it has left shows the
/// others how long the holder has been silent. For that the token ends in the lease's duration.
class redis_lease : pinned {
 public:
  redis_lease(const redis_connection& connection, const redis_changes& changes,
              std::string_view key)
      : connection_(connection), changes_(changes), key_(key) {}

  ~redis_lease() {
    renewal_.reset();
    if (may_be_held_) changes_.release(key_, token_);
  }

  task<bool> try_take() {
    may_be_held_ = true;  // Even if no answer comes.
    task<redis_answer> asked = connection_.try_ask(command(take_script));
    const redis_answer answer = co_await std::move(asked);
    may_be_held_ = !answer.is_unsent && !answer.reply.is_error() && answer.reply.items.empty();
    if (answer.error) connection_.raise(*answer.error, key_);
    if (may_be_held_) {
      renewal_.emplace(environment(), std::min<time_span>(duration() / 3, pulse),
                       [this] { connection_.tell(command(renew_script)); });
    } else {
      note_holder(answer.reply[0].text, std::chrono::milliseconds(answer.reply[1].number));
    }
    co_return may_be_held_;
  }

  /// After `try_take` has given false: how long the holder has been overdue.
  time_span silent_for() const noexcept { return silent_for_; }

  const std::string& token() const noexcept { return token_; }

  /// Says that a write has removed the token.
  void used_up() noexcept { may_be_held_ = false; }

 private:
  static constexpr std::chrono::milliseconds pulse{50};

  static constexpr const char* take_script =
      "if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 1 end "
      "return {redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1])}";
  static constexpr const char* renew_script =
      "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";

  time_span duration() const noexcept { return connection_.setup().options.lease; }

  redis_command command(const char* script) const {
    return script_on(1,
                     words_of("EVAL", script, "1", name_, token_, whole_milliseconds(duration())));
  }

  // A token that has no duration, as an older release's, is watched for a renewal instead.
  void note_holder(const std::string& token, std::chrono::milliseconds left) {
    const time_point now = real_clock::now();
    if (token != holder_ || left > holder_had_) heard_at_ = now;
    holder_ = token;
    holder_had_ = left;
    const std::size_t colon = token.find(':');
    const auto whole = codec<std::uint32_t>::decode(token.substr(colon + 1));
    const bool has_duration = colon != std::string::npos && whole && left.count() >= 0;
    const time_span quiet =
        has_duration ? std::chrono::milliseconds(*whole) - left : now - heard_at_;
    silent_for_ = std::max<time_span>(quiet - pulse, {});
  }

  const redis_connection& connection_;
  const redis_changes& changes_;
  const std::string_view key_;
  const std::string name_ = connection_.names().lease(key_);
  const std::string token_ =
      std::to_string(random_source()()) + ':' + whole_milliseconds(duration());
  bool may_be_held_ = false;
  std::string holder_;
  std::chrono::milliseconds holder_had_{};
  time_point heard_at_ = real_clock::now();
  time_span silent_for_{};
  std::optional<repeating_chore> renewal_;
};

}  // namespace holdfast::detail
