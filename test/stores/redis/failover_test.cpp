// Finding the primary, and following it: by a name, and through sentinels.
#include <dlfcn.h>
#include <netdb.h>

#include "redis_rig.hpp"
#include "support/redis_deployments.hpp"

namespace {

std::atomic<int> slow_lookups{0};
std::atomic<bool> slow_lookups_may_end{false};

}  // namespace

// Stands in for the system's, so that one name is slow.
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  static const auto real =
      reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  if (name == nullptr || std::string_view(name) != "slow.test")
    return real(name, service, hints, found);
  ++slow_lookups;
  wait_until([] { return slow_lookups_may_end.load(); });
  return real("127.0.0.1", service, hints, found);
}

BOOST_FIXTURE_TEST_SUITE(redis_failovers, store_rig)

BOOST_AUTO_TEST_CASE(a_late_look_up_is_used_and_delays_no_other_store) {
  redis_server server;
  const std::string port = ':' + std::to_string(server.port);
  redis_options slow = options_for("redis://slow.test" + port);
  slow.connect_timeout = 200ms;
  const auto store = std::make_shared<RedisStore>(slow);
  wait_until([&] { return store->counters().connection_failures >= 3; });
  BOOST_TEST(has_reported(redis_kind::connection, "look-up"));
  BOOST_TEST(slow_lookups == 1);
  wait_until_caching(cached(connected(options_for("redis://localhost" + port))));

  slow_lookups_may_end = true;
  wait_until_caching(cached(store));

  slow_lookups_may_end = false;  // Now the addresses that it knows must serve.
  server.start();
  wait_until_caching(cached(store));
  slow_lookups_may_end = true;
}

BOOST_AUTO_TEST_CASE(a_demoted_primary_is_left_and_what_memory_holds_is_not_trusted) {
  for (const bool has_hello : {true, false}) {
    redis_server old;
    redis_server next;
    if (!has_hello) old.start({"--rename-command", "HELLO", ""});  // As before Redis 6.
    breakable_link name(old.port);
    const auto near =
        in_front_of(connected(options_for("127.0.0.1:" + std::to_string(name.port()))), 400ms);
    const auto api = cached(near);
    wait_until([&] { return api.run("k", giving("v1")) && near->peek<std::string>("k"); });

    old({"REPLICAOF", "127.0.0.1", std::to_string(free_port())});  // It never gets in step.
    next({"SET", "app:k", "hf1:string\nv2"});
    std::this_thread::sleep_for(400ms);  // The promise itself.
    BOOST_TEST(!near->trusts_memory());
    BOOST_TEST(!near->peek<std::string>("k").has_value());
    wait_until([&] { return *api.run("k", giving("loaded")) == "loaded"; });

    name.lead_to(next.port);
    wait_until([&] { return api.run("k", giving("")) && near->peek<std::string>("k") == "v2"; });
    BOOST_TEST(*cached(connected(options_for(next.url()))).invalidate("k"));
    wait_until([&] { return !near->peek<std::string>("k"); });
  }
}

BOOST_AUTO_TEST_CASE(readonly_is_recognised_in_the_words_of_redis_6) {
  asio::io_context io;
  asio::ip::tcp::acceptor acceptor(io, loopback());
  const auto store = std::make_shared<RedisStore>(
      options_for("127.0.0.1:" + std::to_string(acceptor.local_endpoint().port())));
  const std::jthread server([&] {
    asio::ip::tcp::socket client = acceptor.accept();
    std::array<char, 4096> bytes{};
    for (std::string_view request; request.find("EVAL") == std::string_view::npos;) {
      request = {bytes.data(), client.read_some(asio::buffer(bytes))};
      const std::string_view reply =
          request.find("EVAL") == std::string_view::npos
              ? "*2\r\n+role\r\n+master\r\n"
              : "-ERR Error running script (call to f_0): @user_script:1: @user_script: 1: "
                "-READONLY You can't write against a read only replica.\r\n";
      asio::write(client, asio::buffer(reply));
    }
  });
  BOOST_TEST(!cached(store).invalidate("k"));
  wait_until([&] { return store->counters().connection_failures != 0; });
  wait_until([&] { return !reported(redis_kind::connection).empty(); });
  BOOST_TEST(has_reported(redis_kind::connection, "the server is a read-only replica"));
}

BOOST_AUTO_TEST_CASE(sentinels_have_credentials_of_their_own_and_one_good_one_is_enough) {
  redis_server primary;
  redis_server sentinel({"--sentinel"});
  redis_server ignorant({"--sentinel"});
  const redis_server frozen({"--sentinel"});
  frozen.process->freeze();
  redis_with_sentinel::watch(sentinel, primary);
  primary({"ACL", "SETUSER", "app", "on", ">data", "~*", "&*", "+@all"});
  for (redis_server* each : {&sentinel, &ignorant}) {
    (*each)({"ACL", "SETUSER", "watcher", "on", ">watch", "+@all"});
    (*each)({"ACL", "SETUSER", "default", "resetpass", ">unknown"});
  }
  const auto store_for = [&](const std::string& rest, const std::string& password) {
    redis_options given = options_for("redis+sentinel://app:data@" + rest);
    given.sentinel_user = "watcher";
    given.sentinel_password = password;
    return cached(std::make_shared<RedisStore>(given));
  };
  const std::string all = frozen.host() + ',' + ignorant.host() + ',' + sentinel.host();
  BOOST_TEST(*store_for(all + "/main/2", "watch").run("k", giving("v")) == "v");
  primary({"SELECT", "2"});
  BOOST_TEST(primary({"GET", "app:k"}) == "hf1:string\nv");

  BOOST_TEST(!store_for(sentinel.host() + "/main", "wrong").invalidate("k"));
  BOOST_TEST(has_reported(redis_kind::authentication, "WRONGPASS"));
  BOOST_TEST(!store_for(sentinel.host() + "/mian", "watch").invalidate("k"));
  BOOST_TEST(has_reported(redis_kind::unavailable, "knows no primary named mian"));
  BOOST_TEST(
      !cached(std::make_shared<RedisStore>(options_for("redis://watcher:watch@" + sentinel.host())))
           .invalidate("k"));
  BOOST_TEST(has_reported(redis_kind::connection, "it is a sentinel"));
}

BOOST_AUTO_TEST_CASE(it_follows_the_latest_failover_and_repeats_what_that_has_undone) {
  redis_with_sentinel redis;
  redis_server behind({"--sentinel"});  // It watches a server that still calls itself a primary.
  const redis_server stray;
  breakable_link news(redis.sentinel.port);
  const std::string told = "127.0.0.1:" + std::to_string(news.port());
  const auto near = in_front_of(
      connected(options_for("redis+sentinel://" + behind.host() + ',' + told + "/main")), 1s);
  const auto api = cached(near);
  wait_until_caching(api, "k");
  redis.replica.await({"GET", "app:k"}, "hf1");

  news.make(breakable_link::state::cut);
  BOOST_REQUIRE(redis.sentinel({"SENTINEL", "FAILOVER", "main"}) == "OK");
  redis.await_primary(redis.replica);
  BOOST_TEST(*api.invalidate("k"));  // On the old primary, which has not been told either.
  news.make(breakable_link::state::whole);
  redis.replica.await({"EXISTS", "app:k"}, "0");

  redis_with_sentinel::watch(behind, stray);
  for (int n = 0; n < 60; ++n) {
    if (n == 30) redis.sentinel.process->kill();
    wait_until_caching(api, std::to_string(n));
    std::this_thread::sleep_for(10ms);
  }
  BOOST_TEST(redis.replica.keys().size() == 60U);

  behind.process->kill();
  wait_until_caching(api, "without sentinels");
}

BOOST_AUTO_TEST_CASE(no_change_is_confirmed_by_a_primary_that_is_being_replaced) {
  redis_with_sentinel redis;
  const auto api = cached(connected(options_for(redis.url())));
  for (const char* key : {"erased", "cleared"}) wait_until_caching(api, key);
  wait_until([&] { return redis.replica.keys().size() == 2U; });

  redis.replica.process->freeze();  // So the failover stays under way.
  BOOST_REQUIRE(redis.sentinel({"SENTINEL", "FAILOVER", "main"}) == "OK");
  wait_until([&] { return !api.invalidate("any"); });
  BOOST_TEST(api.run("cleared", giving("")).source() == source::cache);
  BOOST_TEST(!api.invalidate("erased"));
  BOOST_TEST(!api.clear());
  BOOST_TEST(has_reported(redis_kind::unavailable, "a failover is under way"));

  redis.replica.process->signal(SIGCONT);
  redis.await_primary(redis.replica);
  wait_until([&] { return redis.replica.keys().empty(); });
  wait_until_caching(api);
}

BOOST_AUTO_TEST_CASE(a_failover_behind_one_name_keeps_the_cache_and_repeats_the_last_changes) {
  for (const bool is_cleared : {false, true}) {
    redis_server old;
    redis_server next;
    next.follow(old);
    breakable_link name(old.port);
    const std::string url = "127.0.0.1:" + std::to_string(name.port());
    const auto api = cached(connected(options_for(url)));
    for (const char* key : {"erased", "replaced"}) wait_until_caching(api, key);
    BOOST_TEST(api.put("kept", "v").ok());
    next.await({"EXISTS", "app:kept"}, "1");

    next({"REPLICAOF", "NO", "ONE"});
    BOOST_TEST(*api.invalidate("erased"));
    BOOST_TEST(api.put("replaced", "put").ok());
    if (is_cleared) BOOST_TEST(api.clear().ok());
    name.lead_to(next.port);
    old.process->kill();

    wait_until_caching(api);
    for (const char* key : {"erased", "replaced"})
      BOOST_TEST(*api.run(key, giving("new")) == "new");
    const auto newcomer = cached(connected(options_for(url)));
    BOOST_TEST(*newcomer.run("kept", giving("new")) == (is_cleared ? "new" : "v"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
