#include <random>

#include "redis_rig.hpp"

BOOST_FIXTURE_TEST_SUITE(redis_outages, redis_rig)

BOOST_AUTO_TEST_CASE(a_store_made_while_the_server_is_down_starts_caching_by_itself) {
  server.process->kill();
  const auto store = std::make_shared<RedisStore>(options());
  const auto api = cached(store);
  BOOST_TEST(*api.run("k", giving("v")) == "v");
  BOOST_TEST(has_reported(redis_kind::connection, "Connection refused"));
  BOOST_TEST(has_reported(redis_kind::unavailable, "k: Redis: no connection to 127.0.0.1"));

  const result<bool> removed = api.invalidate("k");
  BOOST_CHECK(removed.error().as<redis_error>()->why() == redis_kind::unavailable);
  BOOST_TEST(!api.clear());

  server.start();
  wait_until_caching(api);
  BOOST_TEST(store->counters().connections == 1U);

  prometheus_metrics metrics;
  metrics.track("users", cached(in_front_of(store)));
  BOOST_TEST(metrics.render().find("holdfast_cache_trusts_memory{pipeline=\"users\"} 1\n") !=
             std::string::npos);
  const std::string unavailable =
      R"(holdfast_redis_failures_total{pipeline="users",kind="unavailable"} )";
  BOOST_TEST(metrics.render().find(unavailable + std::to_string(store->counters().unavailable)) !=
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_frozen_server_costs_one_timeout_not_one_for_each_call) {
  for (const bool is_frozen_first : {false, true}) {
    if (is_frozen_first) server.process->freeze();
    const auto store = std::make_shared<RedisStore>(options(50ms));
    const auto api = cached(store);
    if (!is_frozen_first) {
      wait_until_caching(api);
      server.process->freeze();
    }
    const std::uint64_t before = store->counters().timeouts;
    for (int n = 0; n < 200; ++n) BOOST_TEST(*api.run("k", giving("v")) == "v");
    BOOST_TEST(store->counters().timeouts - before <= 2U);
    BOOST_TEST(store->counters().unavailable >= 199U);

    server.process->signal(SIGCONT);
    wait_until_caching(api);
  }
  BOOST_TEST(has_reported(redis_kind::timeout, "no answer within 50ms"));
}

BOOST_AUTO_TEST_CASE(the_queue_is_bounded_and_an_abandoned_answer_goes_to_nobody) {
  redis_options tight = options();
  tight.max_pending = 10;
  const auto store = connected(tight);
  const auto api = cached(store);
  server({"MSET", "app:a", "hf1:string\na", "app:b", "hf1:string\nb"});
  server.process->freeze();

  const pipeline<total_timeout, cache<RedisStore>> hurried{total_timeout_options{.after = 20ms},
                                                           cache_options{.ttl = 1h}, store};
  while (store->counters().queue_full == 0) {
    const auto outcome = hurried.run("a", giving("v"));
    BOOST_REQUIRE(outcome || failed_with(outcome, errc::total_timeout));
  }
  BOOST_TEST(*api.run("b", giving("v")) == "v");

  server.process->signal(SIGCONT);
  result<std::string> hit;
  wait_until([&] { return (hit = api.run("b", giving("v"))).source() == source::cache; });
  BOOST_TEST(*hit == "b");
}

BOOST_AUTO_TEST_CASE(so_are_the_bytes_in_the_queue) {
  redis_options tight = options();
  tight.max_value_size = 10'000;
  tight.max_pending_bytes = 15'000;
  const auto store = connected(tight);
  const pipeline<timeout> hurried{timeout_options{.after = 20ms}};
  const auto write = [&] { return store->set("k", std::string(9'000, 'x')); };
  server.process->freeze();

  while (store->counters().queue_full == 0) BOOST_REQUIRE(!hurried.run(write));
  BOOST_TEST(has_reported(redis_kind::queue_full, "max_pending_bytes are waiting"));
}

BOOST_AUTO_TEST_CASE(a_server_that_refuses_writes_fails_no_call) {
  const auto api = cached(connected(options()));
  server({"CONFIG", "SET", "maxmemory", "1"});
  BOOST_TEST(*api.run("k", giving("v")) == "v");
  BOOST_TEST(has_reported(redis_kind::rejected, "OOM"));

  server({"CONFIG", "SET", "maxmemory", "0"});
  server({"REPLICAOF", "127.0.0.1", std::to_string(free_port())});
  BOOST_TEST(*api.run("k", giving("v")) == "v");
  wait_until([&] { return has_reported(redis_kind::connection, "read-only replica"); });
}

BOOST_AUTO_TEST_CASE(a_server_with_too_many_clients_says_so) {
  server({"CONFIG", "SET", "requirepass", "right"});
  server({"CONFIG", "SET", "maxclients", "1"});
  for (const std::string& url : {"redis://:right@" + server.host(), server.url()}) {
    errors.clear();
    const auto store = std::make_shared<RedisStore>(options_for(url));
    BOOST_TEST(*cached(store).run("k", giving("v")) == "v");
    BOOST_TEST(has_reported(redis_kind::connection, "max number of clients reached"));
    BOOST_TEST(store->counters().authentication_failures == 0U);
  }
}

BOOST_AUTO_TEST_CASE(reads_go_on_while_a_server_that_cannot_save_refuses_writes_and_pings) {
  server({"SET", "app:k", "hf1:string\nv"});
  std::filesystem::create_directory(server.folder.path + "/dump.rdb");
  server({"CONFIG", "SET", "save", "3600 1"});
  server({"BGSAVE"});
  server.await({"PING"}, "MISCONF");
  const auto api = cached(in_front_of(connected(options())));
  BOOST_TEST(*api.run("k", giving("a miss")) == "v");
  BOOST_TEST(*api.run("other", giving("loaded")) == "loaded");
  BOOST_TEST(has_reported(redis_kind::rejected, "MISCONF"));
}

BOOST_AUTO_TEST_CASE(kills_and_restarts_under_load_never_fail_a_call_or_mix_up_values) {
  const auto redis = connected(options(200ms));
  const auto plain = cached(redis);
  const auto near = cached(in_front_of(redis, 200ms));
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (unsigned seed = 0; seed < 4; ++seed) {
    callers.emplace_back([&, seed](const std::stop_token& stop) {
      for (std::mt19937 random(seed); !stop.stop_requested();) {
        const std::string key = std::to_string(random() % 50);
        const text_load load = giving(key + std::string(20'000, '.'));
        const auto got = seed % 2 == 0 ? plain.run(key, load) : near.run(key, load);
        if (!got || !got->starts_with(key + '.')) ++wrong;
        if (random() % 10 == 0) std::ignore = near.invalidate(key);
      }
    });
  }
  for (int restarts = 0; restarts < 5; ++restarts) {
    wait_until([&] { return std::stoi(server({"DBSIZE"})) > 20; });
    server.start();
  }
  wait_until_caching(plain);
  callers.clear();
  BOOST_TEST(wrong == 0);
  BOOST_TEST(redis->counters().connection_failures >= 5U);
}

BOOST_AUTO_TEST_CASE(a_context_and_its_store_may_be_destroyed_with_commands_in_flight) {
  int completions = 0;
  {
    const auto api = cached(connected(options()));
    server.process->freeze();
    asio::io_context io;
    const auto count = [&](const result<std::string>&) { ++completions; };
    for (int n = 0; n < 10; ++n) api.async_run("k", giving("v"), asio::bind_executor(io, count));
    io.poll();
  }
  BOOST_TEST(completions == 0);
}

BOOST_AUTO_TEST_CASE(a_throwing_hook_changes_nothing) {
  server.process->kill();
  const auto store = std::make_shared<RedisStore>(RedisStore::options{
      .url = server.url(), .on_error = [](auto&&...) { throw std::runtime_error("hook"); }});
  BOOST_TEST(*cached(store).run("k", giving("v")) == "v");
  BOOST_TEST(store->counters().connection_failures > 0U);
}

BOOST_AUTO_TEST_CASE(a_store_from_before_a_fork_fails_instead_of_hanging) {
  const auto api = cached(connected(options()));
  const pid_t child = fork();
  if (child == 0) {
    const bool has_value = *api.run("k", giving("v")) == "v";
    _exit(has_value && has_reported(redis_kind::unavailable, "before a fork") ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
}

BOOST_AUTO_TEST_CASE(in_the_child_of_a_fork_memory_serves_nothing_and_every_change_fails) {
  const auto near = in_front_of(connected(options()), 1h, 1h);
  const auto api = cached(near);
  wait_until([&] { return api.run("k", giving("old")) && near->peek<std::string>("k"); });
  const pid_t child = fork();
  if (child == 0) {
    const bool is_loaded = *api.run("k", giving("new")) == "new" && !near->trusts_memory();
    const bool have_failed = !api.invalidate("k") && !api.invalidate_tag("t") && !api.clear();
    _exit(is_loaded && have_failed ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
  BOOST_TEST(*api.run("k", giving("new")) == "old");
}

BOOST_AUTO_TEST_CASE(what_a_snapshot_brings_back_is_served_to_no_store_old_or_new) {
  std::string role;
  const text_load load = [&](const call_info& call) {
    if (call.key() == "tagged") call.tag("t");
    return role;
  };
  for (const bool outlives_it : {true, false}) {
    std::optional api(cached(connected(options())));
    role = "admin";
    BOOST_TEST(api->clear().ok());
    for (const char* key : {"plain", "tagged", "replaced"}) api->run(key, load).value();
    server({"SAVE"});
    role = "revoked";
    BOOST_TEST(*api->invalidate("plain"));
    BOOST_TEST(api->invalidate_tag("t").ok());
    BOOST_TEST(api->put("replaced", role).ok());
    if (!outlives_it) api.reset();

    server.start();
    if (!outlives_it) api.emplace(cached(std::make_shared<RedisStore>(options())));
    for (const char* key : {"plain", "tagged", "replaced"}) {
      wait_until([&] {
        const result<std::string> got = api->run(key, load);
        BOOST_REQUIRE(*got == "revoked");
        return got.source() == source::cache;
      });
    }

    // Once it has been emptied, the next store keeps what it finds.
    const std::string about = server({"INFO", "server"});
    server.await({"GET", "app:~server:0"}, about.substr(about.find("run_id:") + 7, 40));
    BOOST_TEST(*cached(connected(options())).run("plain", giving("a miss")) == "revoked");
  }
}

BOOST_AUTO_TEST_CASE(a_server_that_cannot_be_emptied_serves_its_snapshot_to_nobody) {
  wait_until_caching(cached(connected(options())), "k");
  server({"SAVE"});
  server.start({"--rename-command", "UNLINK", ""});
  for (int stores = 0; stores < 2; ++stores)
    BOOST_TEST(!sync_wait(connected(options())->get("k")).has_value());
  BOOST_TEST(server({"EXISTS", "app:k"}) == "1");
}

BOOST_AUTO_TEST_CASE(values_of_a_release_that_left_no_marker_are_read) {
  server({"SET", "app:k", "hf1:string\nold"});
  server({"SAVE"});
  server.start();
  BOOST_TEST(*cached(connected(options())).run("k", giving("a miss")) == "old");
}

BOOST_AUTO_TEST_SUITE_END()
