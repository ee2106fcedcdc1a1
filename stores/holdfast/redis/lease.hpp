// The right to load one key, among all the processes that share a Redis.
#pragma once

#include <holdfast/redis/changes.hpp>

namespace holdfast::redis_detail {

/// A TTL as Redis takes it: rounded down, but at least 1.
inline std::string whole_milliseconds(time_span span) {
  return std::to_string(std::max<std::int64_t>(1, span / std::chrono::milliseconds(1)));
}

/// Renews a lease on the Redis thread, one command at a time, for as long as `command` lives.
inline void keep_renewing(const redis_connection& redis,
                          const std::weak_ptr<const redis_command>& command, time_span pulse) {
  const auto timer = std::make_shared<asio::steady_timer>(redis.setup().loop(), pulse);
  timer->async_wait([timer, redis, command, pulse](const boost::system::error_code&) {
    const auto renewal = command.lock();
    if (renewal)
      redis.tell(*renewal, [=](const redis_answer&) { keep_renewing(redis, command, pulse); });
  });
}

/// A Redis key that holds a random token. Whatever removes or overwrites the value removes it too,
/// and a load stores its value only while the token is still there.
///
/// Its holder renews it far more often than it must, so that the time which it has left shows the
/// others how long the holder has been silent. For that the token ends in its duration and pulse.
class redis_lease : boost::noncopyable {
 public:
  redis_lease(const redis_changes& changes, std::string_view key) : changes_(changes), key_(key) {}

  ~redis_lease() {
    --changes_.setup().leases;
    if (may_be_held_) changes_.release(key_, token_);
  }

  task<bool> try_take() {
    changes_.tag_log().refresh();
    may_be_held_ = true;  // Even if no answer comes.
    redis_command take =
        on_name({"SET", name_, token_, "NX", "PX", whole_milliseconds(duration())});
    take.is_dispensable = !std::exchange(has_asked_, true);
    task<redis_answer> asked = changes_.try_ask(std::move(take));
    const redis_answer answer = co_await std::move(asked);
    may_be_held_ =
        !answer.is_unsent && !answer.reply.is_error() && (answer.error || !answer.reply.is_nil());
    if (answer.error) changes_.raise(*answer.error, key_);
    if (!may_be_held_) co_return false;
    renewal_ = std::make_shared<redis_command>(
        eval<1>(renew_script, name_, token_, whole_milliseconds(duration())));
    keep_renewing(changes_, renewal_, pulse_);
    co_return true;
  }

  /// After `try_take` has given false, for a call that had `budget` when it came. It keeps most of
  /// that for its own load, but takes no hiccup of the holder's for its end. Where renewals are too
  /// rare for the call to see one that is overdue, it leaves once it has seen none for long.
  task<bool> seems_abandoned(time_span budget) {
    const time_point now = steady::now();
    if (now < next_look_) co_return false;
    next_look_ = now + budget / 16;
    task<redis_reply> asked = changes_.ask(eval<1>(value_and_ttl_script, name_), key_);
    const redis_reply found = co_await std::move(asked);
    const std::chrono::milliseconds left(found[1].number);
    if (found[0].is_nil() || found[0].text != holder_ ||
        now + left > holder_ends_ + fastest_pulse / 2)
      heard_at_ = now;
    holder_ = found[0].text;
    holder_ends_ = now + left;

    const time_span bearable = std::max<time_span>(budget / 4, fastest_pulse / 2);
    const time_span unheard = now - heard_at_;
    co_return overdue_by(holder_, left) > bearable ||
        unheard > std::max<time_span>(budget / 5 * 3, fastest_pulse * 2);
  }

  const std::string& token() const noexcept { return token_; }

  /// Says that a write has removed the token.
  void used_up() noexcept { may_be_held_ = false; }

 private:
  static constexpr std::chrono::milliseconds fastest_pulse{50};

  static constexpr const char* renew_script =
      "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end";

  time_span duration() const noexcept { return changes_.setup().options.lease; }

  // Slower with each lease, so that steady loads take about 2,000 commands a second together.
  time_span count_and_choose_pulse() const noexcept {
    const time_span shared = std::chrono::microseconds(500) * ++changes_.setup().leases;
    return std::min<time_span>(duration() / 3, std::max<time_span>(fastest_pulse, shared));
  }

  /// Zero for a token that does not say when it is due, as an older release's.
  static time_span overdue_by(const std::string& token, std::chrono::milliseconds left) {
    const std::vector<std::string> parts = split_at(":", token);
    if (parts.size() != 3 || left.count() < 0) return {};
    const auto whole = codec<std::uint32_t>::decode(parts[1]);
    const auto pulse = codec<std::uint32_t>::decode(parts[2]);
    if (!whole || !pulse) return {};
    return std::chrono::milliseconds(*whole) - left - std::chrono::milliseconds(*pulse);
  }

  const redis_changes& changes_;
  const std::string_view key_;
  const std::string name_ = changes_.names().lease(key_);
  const time_span pulse_ = count_and_choose_pulse();
  const std::string token_ = std::to_string(random_source()()) + ':' +
                             whole_milliseconds(duration()) + ':' + whole_milliseconds(pulse_);
  bool has_asked_ = false;
  bool may_be_held_ = false;
  std::shared_ptr<const redis_command> renewal_;

  // What a call that waits has seen of the holder.
  std::string holder_;
  time_point holder_ends_;
  time_point heard_at_ = steady::now();
  time_point next_look_;
};

}  // namespace holdfast::redis_detail
