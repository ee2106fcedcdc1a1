// A cache that a fleet of processes shares through Redis or Valkey. See docs/redis.md.
//
// Commands are pipelined on one kept connection. Each fails within `timeout`, or at once while the
// server is known to be away, by throwing a `redis_error`. It always runs on real time.
#pragma once

#include <holdfast/base/json_codec.hpp>
#include <holdfast/kit/shared_store.hpp>
#include <holdfast/redis/lease.hpp>
#include <holdfast/redis/names.hpp>
#include <holdfast/redis/options.hpp>

#include <unordered_set>

namespace holdfast {

class RedisStore : detail::pinned {
 public:
  using options = redis_options;

  /// Starts connecting, and does not wait. Throws `std::invalid_argument` for a bad option.
  explicit RedisStore(const options& given)
      : options_(checked(given)),
        names_(given.prefix, detail::redis_address(given.url).database.value_or(0)),
        monitor_(std::make_shared<detail::redis_monitor>(given)),
        connection_(given, monitor_) {}

  redis_counters counters() const noexcept { return monitor_->counters(); }

  task<std::optional<std::string>> get(std::string_view key) {
    task<detail::redis_reply> asked = ask(key, "GET", names_.value(key));
    detail::redis_reply reply = co_await std::move(asked);
    if (reply.is_nil()) co_return std::nullopt;
    co_return std::move(reply.text);
  }

  /// Also stops any load of `key` in flight from storing its value.
  task<void> set(std::string_view key, std::string bytes, time_span ttl = forever) {
    co_await write(key, std::move(bytes), ttl, nullptr, {});
  }

  /// Also stops any load of `key` in flight from storing its value.
  task<bool> erase(std::string_view key) {
    const detail::redis_reply reply = co_await change(key, erase_script, {});
    co_return reply.number != 0;
  }

  task<bool> contains(std::string_view key) {
    task<detail::redis_reply> asked = ask(key, "EXISTS", names_.value(key));
    const detail::redis_reply reply = co_await std::move(asked);
    co_return reply.number != 0;
  }

  /// Removes this prefix's keys. Like `size`, it scans the whole database, in steps.
  task<void> clear() {
    announcement on_exit{*this};
    // Leases first: a load that ends meanwhile stores a value that the second pass finds.
    co_await remove_matching(names_.all_leases());
    co_await remove_matching(names_.everything());
    task<detail::redis_reply> published =
        ask({}, "PUBLISH", names_.channel(), change_message({}, {}));
    co_await std::move(published);
    on_exit.is_made = true;
  }

  task<std::size_t> size() {
    std::unordered_set<std::string> found;  // A scan may give a key twice.
    std::string cursor = "0";
    do {
      detail::redis_command names = co_await scan(cursor, names_.everything());
      for (std::string& name : names) {
        if (!names_.is_lease(name)) found.insert(std::move(name));
      }
    } while (cursor != "0");
    co_return found.size();
  }

  // The rest makes it a `shared_store`.

  class lease : detail::redis_lease {
   public:
    lease(RedisStore& store, std::string_view key)
        : redis_lease(store.connection_, store.names_.lease(key), store.options_.lease),
          store_(store),
          key_(key) {}

    task<bool> try_take() { return redis_lease::try_take(key_); }
    time_span max_wait() const noexcept { return store_.options_.max_lease_wait; }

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
    const time_point asked_at = detail::real_clock::now();
    task<detail::redis_reply> asked = ask(key, "EVAL", read_script, "1", names_.value(key));
    detail::redis_reply reply = co_await std::move(asked);
    if (reply.items.at(0).is_nil()) co_return std::nullopt;
    const long long left = reply.items.at(1).number;
    time_span ttl = forever;
    if (left >= 0) ttl = std::chrono::milliseconds(left);
    co_return expiring_bytes{std::move(reply.items[0].text), expiry(asked_at, ttl)};
  }

  task<std::optional<time_point>> write(std::string_view key, std::string bytes, time_span ttl,
                                        lease* held, std::string writer) {
    require_positive("the TTL", ttl);
    if (bytes.size() > options_.max_value_size) {
      if (held == nullptr) co_await erase(key);  // The value that it was to replace is outdated.
      connection_.raise(
          {redis_error::kind::oversized_value, "a value of " + std::to_string(bytes.size()) +
                                                   " bytes is not cached, as max_value_size is " +
                                                   std::to_string(options_.max_value_size)},
          key);
    }
    const time_point asked_at = detail::real_clock::now();
    task<detail::redis_reply> asked =
        change(key, write_script, writer, held != nullptr ? held->token() : "", std::move(bytes),
               ttl == forever ? "" : detail::whole_milliseconds(ttl));
    const detail::redis_reply reply = co_await std::move(asked);
    if (held != nullptr) held->used_up();
    if (reply.number == 0) co_return std::nullopt;
    co_return expiry(asked_at, ttl);
  }

  std::shared_ptr<void> watch(change_listener& listener, time_span patience) {
    options subscribing = options_;
    subscribing.timeout = patience;
    return std::make_shared<detail::redis_connection>(
        subscribing, monitor_,
        detail::redis_link::purpose{patience / 4, &listener, names_.channel()});
  }

  void on_unreadable(std::string_view key, const std::string& why) noexcept {
    monitor_->report({redis_error::kind::unreadable_value, why}, key);
  }

 private:
  friend class RedisRateLimit;

  static constexpr const char* read_script =
      "return {redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1])}";

  // Both take the value's name and the lease's, then the channel and the message.
  static constexpr const char* erase_script =
      "redis.call('DEL', KEYS[2]) "
      "local removed = redis.call('DEL', KEYS[1]) "
      "redis.call('PUBLISH', ARGV[1], ARGV[2]) "
      "return removed";
  static constexpr const char* write_script =
      "if ARGV[3] ~= '' and redis.call('GET', KEYS[2]) ~= ARGV[3] then return 0 end "
      "if ARGV[5] == '' then redis.call('SET', KEYS[1], ARGV[4]) "
      "else redis.call('SET', KEYS[1], ARGV[4], 'PX', ARGV[5]) end "
      "redis.call('DEL', KEYS[2]) "
      "redis.call('PUBLISH', ARGV[1], ARGV[2]) "
      "return 1";

  // A clear that ends early has still removed some values.
  struct announcement {
    ~announcement() {
      if (is_made) return;
      store.connection_.tell({"PUBLISH", store.names_.channel(), change_message({}, {})});
    }

    RedisStore& store;
    bool is_made = false;
  };

  static options checked(options given) {
    const std::string of = "RedisStore::options.";
    require_positive(of + "timeout", given.timeout);
    if (given.lease < std::chrono::milliseconds(10)) {
      detail::refuse(of + "lease", "at least 10ms", detail::to_text(given.lease));
    }
    require_not_negative(of + "max_lease_wait", given.max_lease_wait);
    require_positive(of + "max_value_size", given.max_value_size);
    require_positive(of + "max_pending", given.max_pending);
    if (given.max_pending_bytes <= given.max_value_size) {
      detail::refuse(of + "max_pending_bytes", "more than max_value_size",
                     std::to_string(given.max_pending_bytes));
    }
    require_positive(of + "connect_timeout", given.connect_timeout);
    require_positive(of + "reconnect_delay", given.reconnect_delay);
    require_positive(of + "max_reconnect_delay", given.max_reconnect_delay);
    const bool has_tls_files = !(given.ca_file + given.cert_file + given.key_file).empty();
    if (has_tls_files && !detail::redis_address(given.url).uses_tls) {
      detail::redis_address::refuse(
          "is not rediss://, so ca_file, cert_file and key_file would "
          "be ignored");
    }
    return given;
  }

  // Early rather than late: Redis rounds both the TTL and its clock down to milliseconds.
  static time_point expiry(time_point asked_at, time_span ttl) noexcept {
    return later(asked_at - std::chrono::milliseconds(2), ttl);
  }

  template <class... Words>
  task<detail::redis_reply> ask(std::string_view key, Words&&... words) {
    detail::redis_command command;
    command.reserve(sizeof...(words));
    (command.emplace_back(std::forward<Words>(words)), ...);
    return connection_.ask(std::move(command), key);
  }

  template <class... Words>
  task<detail::redis_reply> change(std::string_view key, const char* script,
                                   std::string_view writer, Words&&... words) {
    return ask(key, "EVAL", script, "2", names_.value(key), names_.lease(key), names_.channel(),
               change_message(writer, key), std::forward<Words>(words)...);
  }

  /// The next values and leases that match. `cursor` is "0" before the first step and after the
  /// last.
  task<detail::redis_command> scan(std::string& cursor, std::string pattern) {
    task<detail::redis_reply> asked = ask({}, "SCAN", cursor, "MATCH", pattern, "COUNT", "1000");
    detail::redis_reply reply = co_await std::move(asked);
    cursor = reply.items.at(0).text;
    detail::redis_command names;
    for (detail::redis_reply& name : reply.items.at(1).items) {
      if (!names_.is_rate(name.text)) names.push_back(std::move(name.text));
    }
    co_return names;
  }

  task<void> remove_matching(std::string pattern) {
    std::string cursor = "0";
    do {
      detail::redis_command unlink = co_await scan(cursor, pattern);
      if (unlink.empty()) continue;
      unlink.insert(unlink.begin(), "UNLINK");
      co_await connection_.ask(std::move(unlink), {});
    } while (cursor != "0");
  }

  const options options_;
  const detail::redis_names names_;
  const std::shared_ptr<detail::redis_monitor> monitor_;
  detail::redis_connection connection_;
};

}  // namespace holdfast
