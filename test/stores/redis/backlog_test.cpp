// What an outage leaves behind: invalidations that were not sent, leases, and values in memory.
#include "redis_rig.hpp"

namespace {

/// The stores reach the server over a link that can break, so its data outlives their outage.
struct backlog_rig : redis_rig {
  using enum breakable_link::state;

  redis_options linked(time_span timeout = 20s) {
    return options_for("redis://127.0.0.1:" + std::to_string(link.port()), timeout);
  }

  static auto hurried(const std::shared_ptr<RedisStore>& store, time_span deadline) {
    return pipeline<total_timeout, cache<RedisStore>>{total_timeout_options{.after = deadline},
                                                      cache_options{.ttl = 1h}, store};
  }

  bool has(const std::string& key) { return server({"EXISTS", "app:" + key}) == "1"; }
  void put(const std::string& key) { server({"SET", "app:" + key, "hf1:string\nold"}); }

  breakable_link link{server.port};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(redis_backlogs, backlog_rig)

BOOST_AUTO_TEST_CASE(a_change_that_failed_is_made_when_redis_is_back_and_announced) {
  const auto store = connected(linked());
  const auto api = cached(store);
  const auto other = in_front_of(connected(options()));
  for (const char* key : {"erased", "overwritten", "kept"}) put(key);
  BOOST_TEST(sync_wait(other->get("erased")).has_value());

  link.make(cut);
  BOOST_TEST(!api.invalidate("erased"));
  BOOST_CHECK_THROW(sync_wait(store->set("overwritten", "new")), redis_error);
  link.make(whole);
  wait_until([&] { return !has("erased") && !has("overwritten"); });
  wait_until([&] { return !sync_wait(other->get("erased")); });
  BOOST_TEST(has("kept"));

  link.make(cut);
  BOOST_TEST(!api.clear());
  link.make(whole);
  wait_until([&] { return !has("kept"); });
  wait_until_caching(api);
}

BOOST_AUTO_TEST_CASE(until_then_its_process_does_not_serve_the_value_from_either_tier) {
  const auto store = connected(options());
  const auto near = in_front_of(store);
  for (const char* key : {"k", "other"}) put(key);
  BOOST_TEST(*cached(near).run("k", giving("new")) == "old");

  server({"ACL", "SETUSER", "default", "-del"});  // Reads go on.
  BOOST_TEST(!cached(store).invalidate("k"));
  BOOST_TEST(!near->peek<std::string>("k").has_value());
  BOOST_TEST(!sync_wait(near->get("k")).has_value());
  BOOST_TEST(!sync_wait(store->get("k")).has_value());
  BOOST_TEST(!sync_wait(store->contains("k")));
  BOOST_TEST((has("k") && sync_wait(store->contains("other"))));

  server({"ACL", "SETUSER", "default", "+del"});
  wait_until([&] { return !has("k"); });
}

BOOST_AUTO_TEST_CASE(an_invalidation_that_was_stopped_is_kept_too) {
  const auto store = connected(linked(500ms));
  put("k");
  link.make(silent);
  const pipeline<timeout> brief{timeout_options{.after = 20ms}};
  BOOST_TEST(!brief.run([&] { return store->erase("k"); }));
  link.make(whole);
  wait_until([&] { return !has("k"); });
}

BOOST_AUTO_TEST_CASE(past_the_limit_of_the_backlog_the_shard_is_cleared_instead) {
  redis_options small = linked();
  small.max_backlog_bytes = 1000;
  const auto api = cached(connected(small));
  for (int n = 0; n <= 200; ++n) put(std::to_string(n));
  link.make(cut);
  for (int n = 0; n < 200; ++n) BOOST_TEST(!api.invalidate(std::to_string(n)));
  link.make(whole);
  for (int n = 0; n < 200; ++n) BOOST_TEST(*api.run(std::to_string(n), giving("new")) == "new");
  wait_until([&] { return !has("200"); });
  wait_until_caching(api, "199");
}

BOOST_AUTO_TEST_CASE(a_lease_is_released_after_an_outage_during_its_load) {
  for (const bool is_frozen : {false, true}) {
    redis_options lasting = linked(300ms);
    lasting.lease = 1h;
    const auto store = connected(lasting);
    const auto api = cached(store);
    const std::string key = is_frozen ? "frozen" : "cut";
    wait_until_caching(api);
    const text_load breaks = [&](const call_info&) {
      is_frozen ? server.process->freeze() : link.make(cut);
      wait_until([&, before = store->counters().connection_failures] {
        return store->counters().connection_failures > before;
      });
      return "v";
    };
    BOOST_TEST(*api.run(key, breaks) == "v");
    server.process->signal(SIGCONT);
    link.make(whole);
    wait_until_caching(cached(connected(options())), key);
    BOOST_TEST(!has("~lease:" + key));
  }
}

BOOST_AUTO_TEST_CASE(no_call_spends_its_deadline_on_a_holder_that_is_silent) {
  redis_node holder(server);
  BOOST_TEST(holder.ask("get k never 3600000 1") == "loading");
  holder.freeze();
  server({"SET", "app:~lease:older", "1234", "PX", "60000"});  // As an older release writes it.
  const auto api = hurried(connected(options()), 2s);
  const text_load tells_time = [](const call_info& call) {
    return call.remaining() > 200ms ? "in time" : "late";
  };
  for (const char* key : {"k", "k", "older"}) BOOST_TEST(*api.run(key, tells_time) == "in time");
  BOOST_TEST((has("~lease:k") && !has("k")));
}

BOOST_AUTO_TEST_CASE(a_holder_that_renews_seldom_is_waited_for_by_a_call_that_has_the_time) {
  server({"SET", "app:~lease:k", "1234", "PX", "5000"});  // As an older release does.
  const std::jthread holder([&] {
    std::this_thread::sleep_for(1500ms);
    put("k");
  });
  BOOST_TEST(*hurried(connected(options()), 4s).run("k", giving("a second load")) == "old");
}

BOOST_AUTO_TEST_CASE(renewals_do_not_grow_with_the_loads_in_flight) {
  const auto api = cached(connected(options()));
  const auto slow = []() -> task<std::string> {
    co_await sleep_for(1s);
    co_return "v";
  };
  asio::io_context io;
  const auto began = std::chrono::steady_clock::now();
  for (int n = 0; n < 2000; ++n) {
    api.async_run(std::to_string(n), slow,
                  asio::bind_executor(io, [](const result<std::string>&) {}));
  }
  io.run();
  const double seconds = in_ms(std::chrono::steady_clock::now() - began) / 1000;
  const std::string stats = server({"INFO", "commandstats"});
  const std::string_view heading = "cmdstat_pexpire:calls=";
  BOOST_TEST(std::stoi(stats.substr(stats.find(heading) + heading.size())) < 9000 * seconds);
  BOOST_TEST(server.keys().size() == 2000U);
}

BOOST_AUTO_TEST_CASE(a_frozen_server_leaves_a_call_the_time_for_its_operation) {
  const auto api = hurried(connected(options()), 1s);
  server.process->freeze();
  for (int n = 0; n < 5; ++n) BOOST_TEST(api.run("k", giving("v")).ok());
  BOOST_TEST(has_reported(redis_kind::timeout, "half of the call's time"));
}

BOOST_AUTO_TEST_CASE(memory_serves_as_stale_for_the_stated_time_if_asked_to) {
  const auto store = connected(linked());
  const auto lenient = cached(in_front_of(store, 200ms, 1h));
  const auto brief = cached(in_front_of(store, 200ms, 300ms));
  const auto strict = cached(in_front_of(store, 200ms));
  for (const char* key : {"k", "invalidated"}) put(key);
  const auto is_stale = [](const auto& api) {
    const result<std::string> got = api.run("k", giving("new"));
    return got.source() == source::stale && *got == "old";
  };
  BOOST_TEST(*lenient.run("invalidated", giving("new")) == "old");
  for (const auto* api : {&lenient, &brief, &strict})
    BOOST_TEST(*api->run("k", giving("")) == "old");

  link.make(cut);
  std::this_thread::sleep_for(300ms);  // The promise itself.
  BOOST_TEST(is_stale(lenient));
  BOOST_TEST(*brief.run("k", giving("new")) == "new");
  BOOST_TEST(*strict.run("k", giving("new")) == "new");
  BOOST_TEST(!strict.invalidate("invalidated"));
  BOOST_TEST(*lenient.run("invalidated", giving("new")) == "new");

  server({"DEL", "app:k"});
  link.make(whole);
  wait_until([&] { return !is_stale(lenient); });
  BOOST_TEST(*lenient.run("k", giving("new")) == "new");
}

BOOST_AUTO_TEST_SUITE_END()
