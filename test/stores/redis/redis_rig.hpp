// A server, and stores on it whose failures are recorded.
#pragma once

#include <holdfast/redis_store.hpp>
#include <holdfast/tiered_store.hpp>

#include "support/real.hpp"
#include "support/redis_fleet.hpp"

using tiered = TieredStore<LruStore, RedisStore>;
using redis_kind = redis_error::kind;

/// One type for the operations, so that the library is compiled for few.
using text_load = std::function<std::string(const call_info&)>;

inline text_load giving(const std::string& value) {
  return [value](const call_info&) { return value; };
}

struct store_rig {
  /// The timeout is long, for the tests that are not about it.
  redis_options options_for(const std::string& url, time_span timeout = 20s) {
    return {.url = url,
            .prefix = "app:",
            .timeout = timeout,
            .reconnect_delay = 5ms,
            .max_reconnect_delay = 20ms,
            .on_error = [this](const redis_error& error, std::string_view key) {
              const std::lock_guard lock(mutex);
              errors.emplace_back(error, key);
            }};
  }

  static std::shared_ptr<RedisStore> connected(const redis_options& given) {
    auto store = std::make_shared<RedisStore>(given);
    wait_until([&] { return store->counters().connections != 0; });
    return store;
  }

  static std::shared_ptr<tiered> in_front_of(const std::shared_ptr<RedisStore>& far,
                                             time_span max_staleness = 20s,
                                             time_span stale_while_down = {}) {
    auto store = std::make_shared<tiered>(std::make_shared<LruStore>(), far,
                                          tiered_options{max_staleness, stale_while_down});
    wait_until([&] { return store->trusts_memory(); });
    return store;
  }

  template <class Store>
  static pipeline<cache<Store>> cached(const std::shared_ptr<Store>& store, time_span ttl = 1h) {
    return {cache_options{.ttl = ttl}, store};
  }

  template <class Store>
  static void wait_until_caching(const pipeline<cache<Store>>& api,
                                 const std::string& key = "probe") {
    wait_until([&] { return api.run(key, giving("v")).source() == source::cache; });
  }

  /// "key: message" for each error of that kind.
  std::string reported(redis_kind kind) {
    const std::lock_guard lock(mutex);
    std::string lines;
    for (const auto& [error, key] : errors) {
      if (error.why() == kind) lines += key + ": " + error.what() + '\n';
    }
    return lines;
  }

  bool has_reported(redis_kind kind, std::string_view words = ":") {
    return reported(kind).find(words) != std::string::npos;
  }

  std::mutex mutex;
  std::vector<std::pair<redis_error, std::string>> errors;
};

struct redis_rig : store_rig {
  redis_options options(time_span timeout = 20s) { return options_for(server.url(), timeout); }

  redis_server server;
};
