#include <holdfast/redis_rate_limit.hpp>
#include <holdfast/testing/store_contract.hpp>

#include "redis_rig.hpp"
#include "support/redis_deployments.hpp"

namespace {

/// A Cluster takes seconds to form, so the tests share one, and each leaves it as it was.
struct cluster_rig : store_rig {
  cluster_rig() {
    for (redis_server& node : cluster.nodes) node({"FLUSHALL"});
  }

  static redis_cluster& shared() {
    static redis_cluster only;
    return only;
  }

  redis_options options(time_span timeout = 20s) { return options_for(cluster.url(), timeout); }

  std::string key_on(std::size_t shard) {
    int n = 0;
    while (cluster.shard_of("app:" + std::to_string(n)) != shard) ++n;
    return std::to_string(n);
  }

  std::ptrdiff_t keys_on(std::size_t node) { return std::ssize(cluster.nodes.at(node).keys()); }

  redis_cluster& cluster = shared();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(redis_clusters, cluster_rig)

BOOST_AUTO_TEST_CASE(both_stores_keep_the_store_contract_from_any_seed) {
  const auto pass_time = [](time_span span) { std::this_thread::sleep_for(span + 2ms); };
  const std::string dead = "127.0.0.1:" + std::to_string(free_port());
  const auto redis = connected(options_for("redis://" + dead + ',' + cluster.nodes[2].host()));
  BOOST_TEST(broken_law([&] { testing::check_store_contract(*redis, {}, pass_time); }) == "");
  BOOST_TEST(
      broken_law([&] { testing::check_store_contract(*in_front_of(redis), {}, pass_time); }) == "");
}

BOOST_AUTO_TEST_CASE(any_key_works_under_any_prefix_and_keys_spread) {
  for (const char* prefix : {"app:", "", "a{", "{}:", "}*["}) {
    for (redis_server& node : cluster.nodes) node({"FLUSHALL"});  // The last prefix's markers.
    redis_options given = options();
    given.prefix = prefix;
    given.max_pending = 8;
    const auto store = connected(given);
    const auto api = cached(store);
    std::vector<std::string> keys{"{", "}", "{}", "%7B", "~%%7B", "}{", "~lease:{1}", {"\0{", 2}};
    for (int n = 0; n < 90; ++n) keys.push_back("{user}:" + std::to_string(n));
    for (const std::string& key : keys) BOOST_CHECK(*api.run(key, giving(key)) == key);
    for (const std::string& key : keys) BOOST_CHECK(*api.run(key, giving("a miss")) == key);
    BOOST_TEST(std::min({keys_on(0), keys_on(1), keys_on(2)}) > 15);
    BOOST_TEST(*api.invalidate("{}"));
    BOOST_TEST(sync_wait(store->size()) == keys.size() - 1);
    BOOST_TEST(api.clear().ok());
    BOOST_TEST(keys_on(0) + keys_on(1) + keys_on(2) == 0);
  }
  BOOST_TEST(reported(redis_kind::rejected) == "");
}

// Users have these names in their Clusters.
BOOST_AUTO_TEST_CASE(the_names_are_those_of_the_manual) {
  const auto has = [&](const std::string& name) {
    return cluster.nodes[cluster.shard_of(name)]({"EXISTS", name}) == "1";
  };
  for (const auto& [prefix, key, value, lease] : std::vector<std::array<std::string, 4>>{
           {"app:", "k", "app:k", "app:~lease:{app:k}"},
           {"app:", "{5%}", "app:~%%7B5%25%7D", "app:~lease:{app:~%%7B5%25%7D}"},
           {"{app}:", "{k}", "{app}:{k}", "{app}:~lease:{k}"}}) {
    redis_options given = options();
    given.prefix = prefix;
    const text_load looks = [&, &lease = lease](const call_info&) {
      return has(lease) ? "held" : "";
    };
    BOOST_TEST(*cached(connected(given)).run(key, looks) == "held");
    BOOST_TEST(has(value));
  }
}

BOOST_AUTO_TEST_CASE(a_fleet_shares_its_rate_limits) {
  const auto store = connected(options());
  const auto limited = [](const std::shared_ptr<RedisStore>& on) {
    return pipeline<rate_limit>{
        rate_limit_options{.calls = 1,
                           .per = 24h,
                           .partition = [](auto key) { return std::string(key); },
                           .fleet = std::make_shared<RedisRateLimit>(on, "api")}};
  };
  const auto first = limited(store);
  const auto second = limited(connected(options()));
  for (int n = 0; n < 30; ++n) BOOST_TEST(first.run("{t}" + std::to_string(n), giving("")).ok());
  sync_wait(store->clear());
  for (int n = 0; n < 30; ++n) BOOST_TEST(!second.run("{t}" + std::to_string(n), giving("")));
  BOOST_TEST(std::min({keys_on(0), keys_on(1), keys_on(2)}) > 0);
}

BOOST_AUTO_TEST_CASE(a_dead_shard_costs_only_its_own_keys) {
  const std::string lost = key_on(1);
  const std::string kept = key_on(2);
  const auto store = connected(options(300ms));
  const auto near = in_front_of(store, 1s);
  const auto api = cached(near);
  for (const std::string& key : {lost, kept}) wait_until_caching(cached(store), key);

  cluster.nodes[1].process->freeze();
  wait_until([&] { return !near->trusts_memory(); });
  BOOST_TEST(*api.run(lost, giving("loaded")) == "loaded");
  wait_until([&] { return api.run(kept, giving("v")) && near->peek<std::string>(kept); });
  BOOST_TEST(cached(connected(options())).invalidate(kept).value());
  wait_until([&] { return !near->peek<std::string>(kept); });

  wait_until_caching(api, kept);
  BOOST_TEST(!api.clear());
  BOOST_TEST(keys_on(2) == 0);
  wait_until_caching(api, kept);

  cluster.nodes[1].process->signal(SIGCONT);
  wait_until([&] { return keys_on(1) == 0 && near->trusts_memory(); });
  for (redis_server& node : cluster.nodes) node.await({"CLUSTER", "INFO"}, "slots_ok:16384");
}

BOOST_AUTO_TEST_CASE(a_shard_that_restarts_from_a_snapshot_is_emptied_and_no_other_is) {
  const std::string erased = key_on(1);
  const std::string kept = key_on(2);
  redis_server& restarted = cluster.nodes[1];
  {
    const auto api = cached(connected(options()));
    for (const std::string& key : {erased, kept}) wait_until_caching(api, key);
    restarted.await({"KEYS", "*"}, "~server:");
    restarted({"SAVE"});
    BOOST_TEST(*api.invalidate(erased));
  }
  restarted.start();
  restarted.await({"KEYS", "*"}, "~server:");  // It listens before it has read the file.
  std::filesystem::remove(restarted.folder.path + "/dump.rdb");
  BOOST_TEST(keys_on(1) == 1);

  const auto api = cached(connected(options()));
  wait_until([&] {
    const result<std::string> got = api.run(erased, giving("new"));
    BOOST_REQUIRE(*got == "new");
    return got.source() == source::cache;
  });
  BOOST_TEST(*api.run(kept, giving("a miss")) == "v");
  for (redis_server& node : cluster.nodes) node.await({"CLUSTER", "INFO"}, "cluster_state:ok");
}

// Last, since its new node stays.
BOOST_AUTO_TEST_CASE(everything_works_in_a_slot_that_is_half_moved_to_a_new_node) {
  redis_options tagged = options();
  tagged.prefix = "{app}:";
  const auto store = connected(tagged);
  const auto api = cached(store);
  for (const char* key : {"stays", "moves", "erased", "leased"}) wait_until_caching(api, key);
  redis_server& source = cluster.nodes[cluster.shard_of("app")];
  const redis_cluster::move move{cluster.slot_of("app"), source, cluster.add_node()};
  source({"SET", "{app}:~lease:leased", "another's"});
  move.begin();
  move.carry("{app}:moves");
  move.carry("{app}:leased");

  for (const char* key : {"stays", "moves"}) BOOST_TEST(*api.run(key, giving("a miss")) == "v");
  BOOST_TEST(*api.run("new", giving("v")) == "v");
  BOOST_TEST(*api.run("new", giving("a miss")) == "v");
  BOOST_TEST(*api.invalidate("erased"));
  BOOST_TEST(*api.invalidate("leased"));
  BOOST_TEST(source.keys() == redis_server::words{"{app}:stays"});
  sync_wait(store->set("stays", "set"));
  BOOST_TEST(sync_wait(store->get("stays")).value() == "set");
  BOOST_TEST(sync_wait(store->size()) == 3U);
  BOOST_TEST(api.clear().ok());
  BOOST_TEST(move.to.keys().empty());

  wait_until_caching(api, "k");
  move.end();
  BOOST_TEST(*api.run("k", giving("a miss")) == "v");
  BOOST_TEST(reported(redis_kind::rejected) == "");
}

BOOST_AUTO_TEST_SUITE_END()
