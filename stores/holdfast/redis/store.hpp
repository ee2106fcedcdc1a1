// A cache that a fleet of processes shares through Redis or Valkey. See docs/redis.md.
//
// Commands are pipelined on one kept connection to each primary. Each fails within `timeout`, or at
// once while its server is known to be away, by throwing a `redis_error`. It always runs on real
// time.
#pragma once

#include <holdfast/json_codec.hpp>
#include <holdfast/redis/lease.hpp>
#include <holdfast/shared_store.hpp>

namespace holdfast {

class RedisStore : detail::pinned {
 public:
  using options = redis_options;

  /// Starts connecting, and does not wait. Throws `std::invalid_argument` for a bad option.
  explicit RedisStore(const options& given) : connection_(given), changes_(connection_) {}

  ~RedisStore() { connection_.close(); }

  redis_counters counters() const noexcept { return connection_.setup().monitor.counters(); }
  void read_gauges(const gauge_reader& read) const {
    connection_.setup().monitor.read_gauges(read);
  }

  task<std::optional<std::string>> get(std::string_view key) {
    const detail::redis_changes::read_guard guard(changes_, key);
    if (guard.is_outdated()) co_return std::nullopt;
    task<detail::redis_answer> asked = connection_.try_ask(for_a_hit(on_value("GET", key)));
    detail::redis_answer answer = co_await std::move(asked);
    if (answer.error) connection_.raise(*answer.error, key);
    if (answer.reply.is_nil() || guard.is_outdated()) co_return std::nullopt;
    co_return std::move(answer.reply.text);
  }

  /// Also stops any load of `key` in flight from storing its value.
  task<void> set(std::string_view key, std::string bytes, time_span ttl = forever) {
    co_await write(key, std::move(bytes), ttl, nullptr, {});
  }

  /// Also stops any load of `key` in flight from storing its value. If it fails, the store counts
  /// the value as gone, and removes it when it can; and so do `set` and `clear`.
  task<bool> erase(std::string_view key) { co_return co_await changes_.erase(key); }

  task<bool> contains(std::string_view key) {
    const detail::redis_changes::read_guard guard(changes_, key);
    if (guard.is_outdated()) co_return false;
    task<detail::redis_reply> asked = connection_.ask(on_value("EXISTS", key), key);
    const detail::redis_reply reply = co_await std::move(asked);
    co_return reply.number != 0 && !guard.is_outdated();
  }

  /// Removes this prefix's keys. Like `size`, it scans the whole of every shard, in steps.
  task<void> clear() { return changes_.clear(); }

  task<std::size_t> size() {
    detail::redis_scan scan(connection_);
    try {
      co_return co_await scan.count();
    } catch (const redis_error& error) {
      connection_.raise(error, {});
    }
  }

  // The rest makes it a `shared_store`.

  class lease : detail::redis_lease {
   public:
    lease(RedisStore& store, std::string_view key)
        : redis_lease(store.connection_, store.changes_, key), store_(store), key_(key) {}

    using redis_lease::seems_abandoned;
    using redis_lease::try_take;
    time_span max_wait() const noexcept { return store_.given().max_lease_wait; }

    template <encodable T>
    task<void> commit(const T& value, time_span ttl) {
      co_await store_.write(key_, encode_for(store_, key_, value), ttl, this, {});
    }

   private:
    friend RedisStore;
    RedisStore& store_;
    std::string_view key_;
  };

  task<std::optional<expiring_bytes>> read(std::string_view key) {
    const detail::redis_changes::read_guard guard(changes_, key);
    if (guard.is_outdated()) co_return std::nullopt;
    const time_point asked_at = detail::real_clock::now();
    detail::redis_words words =
        detail::words_of("EVAL", detail::value_and_ttl_script, "1", connection_.names().value(key));
    task<detail::redis_reply> asked =
        connection_.ask(for_a_hit(detail::script_on(1, std::move(words))), key);
    detail::redis_reply reply = co_await std::move(asked);
    if (reply.items.at(0).is_nil() || guard.is_outdated()) co_return std::nullopt;
    const long long left = reply.items.at(1).number;
    time_span ttl = forever;
    if (left >= 0) ttl = std::chrono::milliseconds(left);
    co_return expiring_bytes{std::move(reply.items[0].text), expiry(asked_at, ttl)};
  }

  task<std::optional<time_point>> write(std::string_view key, std::string bytes, time_span ttl,
                                        lease* held, std::string writer) {
    require_positive("the TTL", ttl);
    if (bytes.size() > given().max_value_size) {
      if (held == nullptr) co_await erase(key);  // The value that it was to replace is outdated.
      connection_.raise(
          {redis_error::kind::oversized_value, "a value of " + std::to_string(bytes.size()) +
                                                   " bytes is not cached, as max_value_size is " +
                                                   std::to_string(given().max_value_size)},
          key);
    }
    const time_point asked_at = detail::real_clock::now();
    task<bool> asked = changes_.write(
        key, {std::move(bytes), ttl == forever ? "" : detail::whole_milliseconds(ttl),
              held != nullptr ? held->token() : "", std::move(writer)});
    const bool is_stored = co_await std::move(asked);
    if (!is_stored) co_return std::nullopt;
    if (held != nullptr) held->used_up();
    co_return expiry(asked_at, ttl);
  }

  // These two make it a `tagging_store`.

  tag_count tag_position() const { return changes_.tag_log().position(); }

  task<bool> seal(std::span<tag_seal> seals, const tag_count* since, time_span ttl) {
    const time_span until_written = later(time_point(ttl), given().timeout).time_since_epoch();
    const auto fetch = [&](tag_seal& seal) { return fetch_token(seal, until_written); };
    co_await detail::for_each_together(seals, fetch);
    if (since == nullptr) co_return true;
    const bool has_changed = co_await changes_.tag_log().has_changed(seals, *since);
    co_return !has_changed;
  }

  std::shared_ptr<void> watch(change_listener& listener, time_span patience) {
    return connection_.watch(listener, patience);
  }

  void on_unreadable(std::string_view key, const std::string& why) noexcept {
    connection_.setup().monitor.report({redis_error::kind::unreadable_value, why}, key);
  }

 private:
  friend class RedisRateLimit;

  // It takes a new token and a TTL, and gives the token that counts. It never shortens a TTL.
  static constexpr const char* token_script =
      "local token = redis.call('GET', KEYS[1]) "
      "local left = redis.call('PTTL', KEYS[1]) "
      "if not (token and token:find('^hf2:tag\\n%d+$')) then token = ARGV[1]; left = 0 end "
      "if ARGV[2] == '' then redis.call('SET', KEYS[1], token) "
      "elseif left >= 0 and left < tonumber(ARGV[2]) then "
      "redis.call('SET', KEYS[1], token, 'PX', ARGV[2]) end "
      "return token";

  task<void> fetch_token(tag_seal& seal, time_span ttl) {
    const std::string key = key_of_tag(seal.name);
    detail::redis_words words =
        detail::words_of("EVAL", token_script, "1", connection_.names().value(key),
                         to_stored_bytes(tag_token{random_source()()}),
                         ttl == forever ? "" : detail::whole_milliseconds(ttl));
    task<detail::redis_reply> asked = connection_.ask(detail::script_on(1, std::move(words)), key);
    const detail::redis_reply reply = co_await std::move(asked);
    seal.token = from_stored_bytes<tag_token>(reply.text).value_or(tag_token()).number;
  }

  static detail::redis_command for_a_hit(detail::redis_command command) noexcept {
    command.is_dispensable = true;
    return command;
  }

  const options& given() const noexcept { return connection_.setup().options; }

  // Early rather than late: Redis rounds both the TTL and its clock down to milliseconds.
  static time_point expiry(time_point asked_at, time_span ttl) noexcept {
    return later(asked_at - std::chrono::milliseconds(2), ttl);
  }

  detail::redis_command on_value(const char* command, std::string_view key) const {
    return detail::on_name(detail::words_of(command, connection_.names().value(key)));
  }

  const detail::redis_connection connection_;
  const detail::redis_changes changes_;
};

}  // namespace holdfast
