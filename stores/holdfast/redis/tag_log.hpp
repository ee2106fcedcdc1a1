// Which tags were invalidated when, so that a load which names a tag only at its end can tell
// whether it has been outdated meanwhile. Part of the stored format: see docs/redis.md.
//
// It is one hash: a count of the invalidations, and for each of a fixed number of groups of names
// the count at its last one. So its size is bounded, and the price is that a load is rarely fenced
// for another tag of its group. Values do not depend on it, but on their tokens.
#pragma once

#include <holdfast/redis/connection.hpp>

namespace holdfast::redis_detail {

/// A handle, like its connection.
class redis_tag_log {
 public:
  explicit redis_tag_log(redis_connection connection) : connection_(std::move(connection)) {}

  tag_count position() const {
    if (connection_.setup().is_inherited()) return {};  // The lock may have been held at the fork.
    const std::lock_guard lock(heard_->mutex);
    return heard_->position;
  }

  /// Asks for the position, and does not wait. Those who ask meanwhile share the next command.
  void refresh() const {
    if (connection_.setup().is_inherited() || heard_->wishes++ != 0) return;
    connection_.tell(asking({}), [self = *this](const redis_answer& answer) {
      self.note(answer);
      if (self.heard_->wishes.exchange(0) > 1 && !answer.error) self.refresh();
    });
  }

  /// It must come before the tag's token is erased.
  task<redis_answer> add(std::string_view name) const {
    redis_command command = eval<1>(add_script, connection_.names().tag_log(), group_of(name),
                                    std::to_string(random_source()() | 1U));
    command.is_change = true;
    task<redis_answer> asked = connection_.try_ask(std::move(command));
    redis_answer answer = co_await std::move(asked);
    note(answer);
    co_return answer;
  }

  /// It must come after the seals have their tokens. A log that was lost may have held anything.
  task<bool> has_changed(std::span<const tag_seal> seals, tag_count since) const {
    task<redis_reply> asked = connection_.ask(asking(seals), {});
    const redis_reply log = co_await std::move(asked);
    if (since.era != 0 && (number_in(log[0]) != since.era || number_in(log[1]) < since.count))
      co_return true;
    for (std::size_t at = 0; at < seals.size(); ++at) {
      if (number_in(log[2 + at]) > since.count) co_return true;
    }
    co_return false;
  }

 private:
  static constexpr const char* add_script =
      "if redis.call('HINCRBY', KEYS[1], 'count', 1) == 1 then "
      "redis.call('HSET', KEYS[1], 'era', ARGV[2]) end "
      "local position = redis.call('HMGET', KEYS[1], 'era', 'count') "
      "redis.call('HSET', KEYS[1], ARGV[1], position[2]) "
      "return position";

  // Where nobody uses tags it needs no right to the commands of a hash.
  static constexpr const char* read_script =
      "if redis.call('EXISTS', KEYS[1]) == 0 then return {} end "
      "return redis.call('HMGET', KEYS[1], 'era', 'count', unpack(ARGV))";

  struct heard {
    std::atomic<unsigned> wishes{0};
    std::mutex mutex;
    tag_count position;
  };

  static std::string group_of(std::string_view name) {
    return std::to_string(crc16_of(name) % 4096);
  }

  static std::uint64_t number_in(const redis_reply& field) {
    return codec<std::uint64_t>::decode(field.text).value_or(0);
  }

  redis_command asking(std::span<const tag_seal> seals) const {
    redis_command command = eval<1>(read_script, connection_.names().tag_log());
    for (const tag_seal& seal : seals) command.words.push_back(group_of(seal.name));
    return command;
  }

  void note(const redis_answer& answer) const {
    if (answer.error) return;
    const std::lock_guard lock(heard_->mutex);
    heard_->position = {number_in(answer.reply[0]), number_in(answer.reply[1])};
  }

  redis_connection connection_;
  std::shared_ptr<heard> heard_ = std::make_shared<heard>();
};

}  // namespace holdfast::redis_detail
