// Hits in Redis and in the memory in front of it, on servers of the benchmark's own.
#include <holdfast/holdfast.hpp>
#include <holdfast/redis_store.hpp>
#include <holdfast/tiered_store.hpp>

#include <benchmark/benchmark.h>

#include <random>

#include "support/redis_deployments.hpp"
#include "support/redis_fleet.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

constexpr std::size_t key_count = 10'000;
constexpr int concurrency = 64;

result<std::string> no_load(const call_info&) { return fail("a miss"); }

struct filled_redis {
  filled_redis() {
    for (std::size_t n = 0; n < key_count; ++n) {
      keys.push_back("user:" + std::to_string(n));
      server({"SET", "app:" + keys.back(), to_stored_bytes(std::string(100, 'x'))});
    }
    std::shuffle(keys.begin(), keys.end(), std::mt19937(1));
  }

  static filled_redis& get() {
    static filled_redis only;
    return only;
  }

  const std::string& next_key() { return keys[next++ % key_count]; }

  redis_server server;
  std::vector<std::string> keys;
  std::size_t next = 0;
  std::shared_ptr<RedisStore> store = std::make_shared<RedisStore>(
      RedisStore::options{.url = server.url(), .prefix = "app:", .timeout = 10s});
};

// 64 GETs in one write, then their 64 replies, on hiredis's blocking API.
void redis_raw(benchmark::State& state) {
  filled_redis& redis = filled_redis::get();
  const std::unique_ptr<redisContext, decltype(&redisFree)> raw(
      redisConnect("127.0.0.1", redis.server.port), redisFree);
  while (state.KeepRunningBatch(concurrency)) {
    for (int n = 0; n < concurrency; ++n) {
      redisAppendCommand(raw.get(), "GET app:%s", redis.next_key().c_str());
    }
    for (int n = 0; n < concurrency; ++n) {
      void* reply = nullptr;
      if (redisGetReply(raw.get(), &reply) != REDIS_OK) return state.SkipWithError(raw->errstr);
      freeReplyObject(reply);
    }
  }
}

// 64 callers on one loop, each making one async_run after another.
void concurrent_hits(benchmark::State& state, const std::shared_ptr<RedisStore>& store) {
  filled_redis& redis = filled_redis::get();
  const pipeline<cache<RedisStore>, retry<>, timeout> api{cache_options{.ttl = 1h},
                                                          timeout_options{.after = 1s}, store};
  asio::io_context io;
  bool is_running = true;
  const auto caller = [&]() -> asio::awaitable<void> {
    while (is_running && (is_running = state.KeepRunning())) {
      const auto got = co_await api.async_run(redis.next_key(), no_load);
      if (!got) std::abort();
    }
  };
  for (int n = 0; n < concurrency; ++n) asio::co_spawn(io, caller(), asio::detached);
  io.run();
}

void redis_hit(benchmark::State& state) { concurrent_hits(state, filled_redis::get().store); }

void redis_cluster_hit(benchmark::State& state) {
  static const redis_cluster cluster(3);
  static const auto store = [] {
    auto made = std::make_shared<RedisStore>(
        RedisStore::options{.url = cluster.url(), .prefix = "app:", .timeout = 10s});
    for (const std::string& key : filled_redis::get().keys) {
      sync_wait(made->set(key, to_stored_bytes(std::string(100, 'x'))));
    }
    return made;
  }();
  concurrent_hits(state, store);
}

template <class Store>
void memory_hit(benchmark::State& state, const std::shared_ptr<Store>& store) {
  filled_redis& redis = filled_redis::get();
  const pipeline<cache<Store>, retry<>, timeout> api{cache_options{.ttl = 1h},
                                                     timeout_options{.after = 1s}, store};
  for (const std::string& key : redis.keys) {
    api.run(key, [](const call_info&) { return std::string(100, 'x'); }).value();
  }
  while (state.KeepRunning()) benchmark::DoNotOptimize(api.run(redis.next_key(), no_load).value());
}

void redis_lru_hit(benchmark::State& state) {
  static const auto store = std::make_shared<LruStore>();
  memory_hit(state, store);
}

void redis_near_hit(benchmark::State& state) {
  static const auto store = std::make_shared<TieredStore<LruStore, RedisStore>>(
      std::make_shared<LruStore>(), filled_redis::get().store);
  while (!store->trusts_memory()) std::this_thread::sleep_for(1ms);
  memory_hit(state, store);
}

void fleet_stampede(benchmark::State& state) {
  const redis_server server;
  while (state.KeepRunning()) state.counters["loads"] = loads_in_a_stampede(server, "cold");
}

}  // namespace

BENCHMARK(redis_raw)->UseRealTime();
BENCHMARK(redis_hit)->UseRealTime();
BENCHMARK(redis_cluster_hit)->UseRealTime();
BENCHMARK(redis_lru_hit);
BENCHMARK(redis_near_hit);
BENCHMARK(fleet_stampede)->Iterations(1);
