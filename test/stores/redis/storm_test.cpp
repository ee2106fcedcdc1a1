// Steady calls and invalidations, while servers are killed, frozen, demoted and resharded.
#include <holdfast/redis_rate_limit.hpp>

#include <random>

#include "redis_rig.hpp"
#include "support/redis_deployments.hpp"

namespace {

/// Two processes' stores, in front of an upstream that has a rising version for each key.
class steady_fleet {
 public:
  static constexpr int keys = 60;
  static constexpr auto max_staleness = 600ms;

  explicit steady_fleet(redis_options given) {
    given.on_error = nullptr;
    given.connect_timeout = 500ms;
    for (auto& each : processes_) {
      const auto redis = store_rig::connected(given);
      each.near = store_rig::in_front_of(redis, max_staleness);
      each.api.emplace(total_timeout_options{.after = 10s}, cache_options{.ttl = 1h}, each.near,
                       rate_limit_options{.calls = 1'000'000,
                                          .per = 1s,
                                          .fleet = std::make_shared<RedisRateLimit>(redis, "api")});
    }
    for (unsigned seed = 0; seed < 4; ++seed) {
      callers_.emplace_back([this, seed](const std::stop_token& stop) {
        for (std::mt19937 random(seed); !stop.stop_requested(); std::this_thread::sleep_for(2ms)) {
          process& mine = processes_.at(seed % 2);
          const int key = static_cast<int>(random() % keys);
          seed < 2 && random() % 5 == 0 ? change(mine, key) : void(call(mine, key));
        }
      });
    }
  }

  /// Waits until every key hits again in both processes, and the load has gone on for a while.
  void await_recovery() {
    for (process& each : processes_) {
      wait_until([&] { return each.near->trusts_memory(); });
      for (int key = 0; key < keys; ++key)
        wait_until([&] { return call(each, key) == source::cache; });
    }
    std::this_thread::sleep_for(max_staleness * 2);
  }

  void check() {
    callers_.clear();
    BOOST_TEST(failed_ == 0);
    BOOST_TEST(too_stale_ == 0);
    BOOST_TEST(acknowledged_ > 100);
    BOOST_TEST(unacknowledged_ > 0);

    // In the end no invalidation is lost, whether it was acknowledged or not.
    for (int key = 0; key < keys; ++key) {
      for (process& each : processes_) {
        wait_until([&] { return std::stoi(*run(each, key)) == versions_.at(key); });
      }
    }
  }

 private:
  struct process {
    std::shared_ptr<tiered> near;
    std::optional<pipeline<total_timeout, cache<tiered>, rate_limit>> api;
  };

  result<std::string> run(process& on, int key) {
    const text_load load = [this, key](const call_info&) {
      return std::to_string(versions_.at(key));
    };
    return on.api->run(std::to_string(key), load);
  }

  void change(process& by, int key) {
    const int version = ++versions_.at(key);
    const bool is_acknowledged = by.api->invalidate(std::to_string(key)).ok();
    ++(is_acknowledged ? acknowledged_ : unacknowledged_);
    const std::lock_guard lock(mutex_);
    if (is_acknowledged) changes_.push_back({std::chrono::steady_clock::now(), key, version});
  }

  /// The oldest version that a call may get if it begins now.
  int least_of(int key) {
    const time_point long_ago = std::chrono::steady_clock::now() - max_staleness;
    const std::lock_guard lock(mutex_);
    for (; !changes_.empty() && changes_.front().at < long_ago; changes_.pop_front()) {
      int& least = least_.at(changes_.front().key);
      least = std::max(least, changes_.front().version);
    }
    return least_.at(key);
  }

  source call(process& on, int key) {
    const int least = least_of(key);
    const result<std::string> got = run(on, key);
    failed_ += int{!got};
    too_stale_ += int{got && got.source() == source::cache && std::stoi(*got) < least};
    return got.source();
  }

  struct acknowledgement {
    time_point at;
    int key;
    int version;
  };

  std::array<process, 2> processes_;
  std::array<std::atomic<int>, keys> versions_{};
  std::atomic<int> failed_{0};
  std::atomic<int> too_stale_{0};
  std::atomic<int> acknowledged_{0};
  std::atomic<int> unacknowledged_{0};
  std::mutex mutex_;
  std::deque<acknowledgement> changes_;
  std::array<int, keys> least_{};
  std::vector<std::jthread> callers_;
};

void freeze_for_a_while(const redis_server& server) {
  server.process->freeze();
  std::this_thread::sleep_for(500ms);
  server.process->signal(SIGCONT);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(redis_storms, store_rig)

BOOST_AUTO_TEST_CASE(on_a_cluster) {
  redis_cluster cluster;
  redis_server& first = cluster.nodes[0];
  redis_server& understudy = cluster.add_replica_of(first);
  steady_fleet fleet(options_for(cluster.url(), 250ms));
  fleet.await_recovery();

  for (int key = 0; key < steady_fleet::keys; ++key) {
    const std::string name = "app:" + std::to_string(key);
    if (cluster.shard_of(name) != 1) continue;
    const redis_cluster::move move{cluster.slot_of(name), cluster.nodes[1], cluster.nodes[2]};
    move.begin();
    std::this_thread::sleep_for(40ms);
    move.end();
  }
  freeze_for_a_while(cluster.nodes[2]);
  fleet.await_recovery();

  understudy({"CLUSTER", "FAILOVER"});
  first.await_sync();
  fleet.await_recovery();

  understudy.process->kill();
  first.await({"ROLE"}, "master\n");
  fleet.await_recovery();
  fleet.check();
}

BOOST_AUTO_TEST_CASE(behind_a_sentinel) {
  redis_with_sentinel redis;
  steady_fleet fleet(options_for(redis.url(), 250ms));
  freeze_for_a_while(redis.primary);
  fleet.await_recovery();

  redis.sentinel.await({"SENTINEL", "FAILOVER", "main"}, "OK");
  redis.await_primary(redis.replica);
  fleet.await_recovery();

  redis.primary.follow(redis.replica);  // Sooner than the sentinel would see to it.
  redis.sentinel.await({"SENTINEL", "MASTER", "main"},
                       "port\n" + std::to_string(redis.replica.port));
  redis.replica.process->kill();
  redis.await_primary(redis.primary);
  fleet.await_recovery();
  fleet.check();
}

BOOST_AUTO_TEST_SUITE_END()
