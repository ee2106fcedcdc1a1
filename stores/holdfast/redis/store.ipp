#pragma once

#include <holdfast/redis/lease.hpp>
#include <holdfast/redis_store.hpp>

namespace holdfast {
namespace redis_detail {

// It takes a new token and a TTL, and gives the token that counts. It never shortens a TTL.
inline constexpr const char* token_script =
    "local token = redis.call('GET', KEYS[1]) "
    "local left = redis.call('PTTL', KEYS[1]) "
    "if not (token and token:find('^hf2:tag\\n%d+$')) then token = ARGV[1]; left = 0 end "
    "if ARGV[2] == '' then redis.call('SET', KEYS[1], token) "
    "elseif left >= 0 and left < tonumber(ARGV[2]) then "
    "redis.call('SET', KEYS[1], token, 'PX', ARGV[2]) end "
    "return token";

/// A TTL as the scripts take it.
std::string ttl_argument(time_span ttl) { return ttl == forever ? "" : whole_milliseconds(ttl); }

task<void> fetch_token(const redis_connection& redis, tag_seal& seal, time_span ttl) {
  const std::string key = key_of_tag(seal.name);
  task<redis_reply> asked =
      redis.ask(eval<1>(token_script, redis.names().value(key),
                        to_stored_bytes(tag_token{random_source()()}), ttl_argument(ttl)),
                key);
  const redis_reply reply = co_await std::move(asked);
  seal.token = from_stored_bytes<tag_token>(reply.text).value_or(tag_token()).number;
}

// Early rather than late: Redis rounds both the TTL and its clock down to milliseconds.
time_point expiry(time_point asked_at, time_span ttl) noexcept {
  return later(asked_at - std::chrono::milliseconds(2), ttl);
}

}  // namespace redis_detail

RedisStore::RedisStore(const options& given)
    : changes_(std::make_unique<redis_detail::redis_changes>(given)) {}

RedisStore::~RedisStore() { changes_->close(); }

redis_counters RedisStore::counters() const noexcept {
  return changes_->setup().monitor.counters();
}

void RedisStore::read_gauges(const gauge_reader& read) const {
  changes_->setup().monitor.read_gauges(read);
}

task<std::optional<std::string>> RedisStore::get(std::string_view key) {
  using namespace redis_detail;
  const redis_changes::read_guard guard(*changes_, key);
  if (guard.is_outdated()) co_return std::nullopt;
  task<redis_answer> asked =
      changes_->try_ask(dispensable(on_name(words_of("GET", changes_->names().value(key)))));
  redis_answer answer = co_await std::move(asked);
  if (answer.error) changes_->raise(*answer.error, key);
  if (answer.reply.is_nil() || guard.is_outdated()) co_return std::nullopt;
  co_return std::move(answer.reply.text);
}

task<bool> RedisStore::contains(std::string_view key) {
  using namespace redis_detail;
  const redis_changes::read_guard guard(*changes_, key);
  if (guard.is_outdated()) co_return false;
  task<redis_reply> asked = changes_->ask(on_name({"EXISTS", changes_->names().value(key)}), key);
  const redis_reply reply = co_await std::move(asked);
  co_return reply.number != 0 && !guard.is_outdated();
}

task<bool> RedisStore::erase(std::string_view key) { co_return co_await changes_->erase(key); }
task<void> RedisStore::clear() { return changes_->clear(); }

task<std::size_t> RedisStore::size() {
  redis_detail::redis_scan scan(*changes_);
  try {
    co_return co_await scan.count();
  } catch (const redis_error& error) {
    changes_->raise(error, {});
  }
}

RedisStore::lease::lease(RedisStore& store, std::string_view key)
    : store_(store),
      key_(key),
      lease_(std::make_unique<redis_detail::redis_lease>(*store.changes_, key)) {}

RedisStore::lease::~lease() = default;

task<bool> RedisStore::lease::try_take() { return lease_->try_take(); }

task<bool> RedisStore::lease::seems_abandoned(time_span budget) {
  return lease_->seems_abandoned(budget);
}

time_span RedisStore::lease::max_wait() const noexcept {
  return store_.changes_->setup().options.max_lease_wait;
}

task<std::optional<expiring_bytes>> RedisStore::read(std::string_view key) {
  using namespace redis_detail;
  const redis_changes::read_guard guard(*changes_, key);
  if (guard.is_outdated()) co_return std::nullopt;
  const time_point asked_at = steady::now();
  task<redis_reply> asked =
      changes_->ask(dispensable(eval<1>(value_and_ttl_script, changes_->names().value(key))), key);
  redis_reply reply = co_await std::move(asked);
  if (reply.items.at(0).is_nil() || guard.is_outdated()) co_return std::nullopt;
  const long long left = reply.items.at(1).number;
  time_span ttl = forever;
  if (left >= 0) ttl = std::chrono::milliseconds(left);
  co_return expiring_bytes{std::move(reply.items[0].text), expiry(asked_at, ttl)};
}

task<std::optional<time_point>> RedisStore::write(std::string_view key, std::string bytes,
                                                  time_span ttl, lease* held, std::string writer) {
  using namespace redis_detail;
  require_positive("the TTL", ttl);
  const std::size_t most = changes_->setup().options.max_value_size;
  if (bytes.size() > most) {
    if (held == nullptr) co_await erase(key);  // The value that it was to replace is outdated.
    const std::string why = "a value of " + std::to_string(bytes.size()) +
                            " bytes is not cached, as max_value_size is " + std::to_string(most);
    changes_->raise({redis_error::kind::oversized_value, why}, key);
  }
  const time_point asked_at = steady::now();
  task<bool> asked = changes_->write(key, std::move(bytes), ttl_argument(ttl),
                                     held != nullptr ? held->lease_->token() : "", writer);
  const bool is_stored = co_await std::move(asked);
  if (!is_stored) co_return std::nullopt;
  if (held != nullptr) held->lease_->used_up();
  co_return expiry(asked_at, ttl);
}

std::shared_ptr<void> RedisStore::watch(change_listener& listener, time_span patience) {
  return changes_->watch(listener, patience);
}

void RedisStore::on_unreadable(std::string_view key, const std::string& why) noexcept {
  changes_->setup().monitor.report({redis_error::kind::unreadable_value, why}, key);
}

tag_count RedisStore::tag_position() const { return changes_->tag_log().position(); }

task<bool> RedisStore::seal(std::span<tag_seal> seals, const tag_count* since, time_span ttl) {
  const time_span until_written =
      later(time_point(ttl), changes_->setup().options.timeout).time_since_epoch();
  context& ctx = co_await current_context();
  task_group fetches(ctx);
  for (tag_seal& each : seals) fetches.start(fetch_token(*changes_, each, until_written));
  co_await fetches.join();
  if (since == nullptr) co_return true;
  const bool has_changed = co_await changes_->tag_log().has_changed(seals, *since);
  co_return !has_changed;
}

}  // namespace holdfast
