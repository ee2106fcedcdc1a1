#include "redis_rig.hpp"

BOOST_FIXTURE_TEST_SUITE(redis_fleets, redis_rig)

BOOST_AUTO_TEST_CASE(a_cold_key_is_loaded_once_for_the_fleet) {
  BOOST_TEST(loads_in_a_stampede(server, "k") == 1);
}

BOOST_AUTO_TEST_CASE(a_live_holder_keeps_its_lease_and_a_killed_one_loses_it) {
  redis_node holder(server, 600);
  BOOST_TEST(holder.ask("get k never 3600000 1") == "loading");
  const std::string token = server({"GET", "app:~lease:k"});
  const auto store = connected(options());
  const pipeline<total_timeout, cache<RedisStore>> hurried{total_timeout_options{.after = 1500ms},
                                                           cache_options{.ttl = 1h}, store};
  const auto waited = hurried.run("k", giving("v"));
  BOOST_TEST(failed_with(waited, errc::total_timeout));
  BOOST_TEST(waited.attempts() == 0);
  BOOST_TEST(server({"GET", "app:~lease:k"}) == token);

  holder.kill();
  BOOST_TEST(std::stoi(server({"PTTL", "app:~lease:k"})) <= 600);
  BOOST_TEST(*cached(store).run("k", giving("v")) == "v");
  BOOST_TEST(server({"GET", "app:k"}) == "hf1:string\nv");
}

BOOST_AUTO_TEST_CASE(a_wait_for_another_load_is_bounded_and_then_nothing_is_stored) {
  server({"SET", "app:~lease:k", "another's"});
  redis_options impatient = options();
  impatient.max_lease_wait = 20ms;
  const auto store = connected(impatient);
  BOOST_TEST(*cached(store).run("k", giving("v")) == "v");
  BOOST_TEST(sync_wait(store->size()) == 0U);
  BOOST_TEST(server({"GET", "app:~lease:k"}) == "another's");
}

BOOST_AUTO_TEST_CASE(a_load_that_fails_or_is_stopped_releases_its_lease) {
  redis_options lasting = options();
  lasting.lease = 1h;
  const auto api = cached(connected(lasting));
  std::stop_source stop;
  const text_load fails = [](const call_info&) -> std::string { throw std::runtime_error("down"); };
  const text_load stops = [&](const call_info&) { return std::to_string(stop.request_stop()); };
  BOOST_TEST(!api.run("failed", fails));
  BOOST_TEST(!api.run("stopped", stops, stop.get_token()));
  wait_until([&] { return server.keys().empty(); });
}

BOOST_AUTO_TEST_CASE(a_run_that_was_invalidated_while_it_waited_holds_nobody_up) {
  server({"SET", "app:~lease:k", "another's"});
  const auto api = cached(connected(options()));
  server.await({"KEYS", "*"}, "~server:");
  server({"CONFIG", "RESETSTAT"});
  const std::jthread invalidator([&] {
    wait_until([&] { return server({"INFO", "commandstats"}).find("_set:") != std::string::npos; });
    api.invalidate("k").value();
  });
  const text_load outlasts_the_lease = [&](const call_info&) {
    wait_until([&] { return server({"EXISTS", "app:~lease:k"}) == "0"; });
    return "v";
  };
  BOOST_TEST(*api.run("k", outlasts_the_lease) == "v");
}

BOOST_AUTO_TEST_CASE(a_change_on_another_node_stops_a_load_from_storing_its_old_value) {
  redis_node other(server);
  const auto redis = connected(options());
  const auto check = [&](const auto& api, const std::string& change, const std::string& expected) {
    BOOST_TEST(api.clear().ok());
    const text_load overtaken = [&](const call_info&) {
      BOOST_TEST(other.ask(change) == "done");
      return "old";
    };
    BOOST_TEST(*api.run("k", overtaken) == "old");
    BOOST_TEST(*api.run("k", giving("new")) == expected);
  };
  for (const std::string& change : std::vector<std::string>{"invalidate k", "clear", "set k set"}) {
    check(cached(redis), change, change == "set k set" ? "set" : "new");
    check(cached(in_front_of(redis)), change, change == "set k set" ? "set" : "new");
  }
}

BOOST_AUTO_TEST_CASE(a_near_hit_needs_no_network_and_shares_its_value) {
  const auto store = in_front_of(connected(options()));
  const auto api = cached(store);
  const auto load = [] { return std::make_shared<const std::string>("large"); };
  const auto written = api.run("written", load);
  server({"SET", "app:read", "hf1:string\nlarge"});
  const auto read = api.run("read", load);

  server.process->freeze();
  BOOST_TEST(*api.run("written", load) == *written);
  BOOST_TEST(*api.run("read", load) == *read);
}

BOOST_AUTO_TEST_CASE(a_near_value_never_outlives_its_ttl_in_redis) {
  const auto api = cached(in_front_of(connected(options())));
  server({"SET", "app:k", "hf1:string\nv1", "PX", "500"});
  BOOST_TEST(*api.run("k", giving("v2")) == "v1");
  wait_until([&] { return server({"EXISTS", "app:k"}) == "0"; });
  BOOST_TEST(*api.run("k", giving("v2")) == "v2");
}

BOOST_AUTO_TEST_CASE(changes_reach_the_memory_of_other_processes) {
  redis_node other(server);
  const auto store = in_front_of(connected(options()));
  const auto api = cached(store);
  for (const std::string& change : std::vector<std::string>{"invalidate k", "clear", "set k v2"}) {
    BOOST_TEST(*api.run("k", giving("v1")) == "v1");
    wait_until([&] { return api.run("k", giving("v1")) && store->peek<std::string>("k"); });
    BOOST_TEST(other.ask(change) == "done");
    wait_until([&] { return !store->peek<std::string>("k"); });
  }
  BOOST_TEST(*api.run("k", giving("v1")) == "v2");

  // A store with no memory of its own announces its changes too.
  BOOST_TEST(other.ask("get k - 0 1") == "v2 cache");
  sync_wait(connected(options())->set("k", "hf1:string\nv3"));
  wait_until([&] { return other.ask("get k - 0 1") == "v3 cache"; });
}

BOOST_AUTO_TEST_CASE(after_a_gap_in_the_link_memory_is_not_trusted) {
  using enum breakable_link::state;
  redis_node other(server);
  for (const auto gap : {cut, silent}) {
    breakable_link link(server.port);
    redis_options far = options(200ms);
    far.url = "redis://127.0.0.1:" + std::to_string(link.port());
    far.connect_timeout = 200ms;
    const auto store = in_front_of(connected(far), 400ms);
    const auto api = cached(store);
    BOOST_TEST(other.ask("set k v1") == "done");
    wait_until([&] { return api.run("k", giving("v1")) && store->peek<std::string>("k"); });

    link.make(gap);
    BOOST_TEST(other.ask("invalidate k") == "done");
    std::this_thread::sleep_for(400ms);  // The promise itself: never staler than this.
    BOOST_TEST(*api.run("k", giving("v2")) == "v2");

    link.make(whole);
    wait_until([&] { return store->trusts_memory(); });
    BOOST_TEST(*api.run("k", giving("v2")) == "v2");
  }
}

BOOST_AUTO_TEST_CASE(racing_reads_and_writes_leave_every_memory_with_the_last_value) {
  const auto redis = connected(options());
  const std::array stores{in_front_of(redis), in_front_of(connected(options()))};
  for (int round = 0; round < 100; ++round) {
    on_threads(4, [&](int n) {
      tiered& store = *stores.at(static_cast<std::size_t>(n % 2));
      sync_wait(store.get("k"));
      sync_wait(store.set("k", std::to_string(round * 4 + n)));
      sync_wait(store.get("k"));
    });
    const std::string last = server({"GET", "app:k"});
    for (const auto& store : stores) wait_until([&] { return sync_wait(store->get("k")) == last; });
  }
  BOOST_TEST(redis->counters().connections == 2U);  // No gap has emptied a memory instead.
}

BOOST_AUTO_TEST_SUITE_END()
