#include <holdfast/redis/address.hpp>

#include "redis_rig.hpp"

namespace {

struct address_rig : redis_rig {
  redis_options at(const std::string& url) {
    redis_options given = options();
    given.url = url;
    return given;
  }

  /// Whether a value that is set through `url` arrives in `database`.
  bool reaches(const std::string& url, int database = 0) {
    RedisStore store(at(url));
    sync_wait(store.set("k", url));
    server({"SELECT", std::to_string(database)});
    return server({"GET", "app:k"}) == url;
  }

  const std::string port = std::to_string(server.port);
  const std::string host = "127.0.0.1:" + port;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(redis_addresses, address_rig)

BOOST_AUTO_TEST_CASE(urls_work_as_people_paste_them) {
  for (const std::string& url :
       {"redis://" + host, " REDIS://" + host + "/ \r\n", "valkey://" + host + "/0", host,
        "redis://localhost:" + port, "redis://@" + host + "?", "unix://" + server.socket_path,
        "unix:" + server.socket_path, server.socket_path}) {
    BOOST_TEST(reaches(url), url);
  }
  for (const std::string& url : {"redis://" + host + "/3", "redis://" + host + "/3/?db=3",
                                 "redis+unix://" + server.socket_path + "?db=3"}) {
    BOOST_TEST(reaches(url, 3), url);
  }
  BOOST_TEST(reaches("redis://[::ffff:127.0.0.1]:" + port));
}

BOOST_AUTO_TEST_CASE(the_port_may_be_left_out) {
  BOOST_TEST(redis_detail::redis_address("redis://cache.invalid/1").name() == "cache.invalid:6379");
  BOOST_TEST(redis_detail::redis_address("redis://[::1]").name() == "[::1]:6379");
  BOOST_TEST(redis_detail::redis_address("redis+sentinel://[::1]/main").name() == "[::1]:26379");
}

BOOST_AUTO_TEST_CASE(seeds_are_listed_as_hosts_or_as_whole_urls) {
  for (const char* url : {"redis://:p,w@a:1,[::1]:2,c", "redis://:p,w@a:1, [::1]:2 , c,/0\n",
                          "redis://:p,w@a:1/0, REDIS://:p,w@[::1]:2,redis://c"}) {
    const redis_detail::redis_address address(url);
    std::string names;
    for (const auto& seed : address.seeds) names += seed.name() + ' ';
    BOOST_TEST(names + address.password == "a:1 [::1]:2 c:6379 p,w");
  }
}

BOOST_AUTO_TEST_CASE(several_hosts_that_are_no_cluster_are_not_used) {
  const auto store = std::make_shared<RedisStore>(at(host + ",localhost:" + port));
  BOOST_TEST(*cached(store).run("k", giving("v")) == "v");
  BOOST_TEST(has_reported(redis_kind::connection, "is in no Cluster"));
  BOOST_TEST(server.keys().empty());
}

BOOST_AUTO_TEST_CASE(a_user_needs_no_more_rights_than_the_manual_lists) {
  server({"ACL",      "SETUSER", "app",   "on",       ">pw",        "~app:*",  "resetchannels",
          "&app:*",   "+get",    "+set",  "+del",     "+unlink",    "+exists", "+pttl",
          "+pexpire", "+scan",   "+eval", "+publish", "+subscribe", "+info"});
  const auto api = cached(in_front_of(connected(at("redis://app:pw@" + host))));
  BOOST_TEST(*api.run("k", giving("v")) == "v");
  BOOST_TEST(*api.invalidate("k"));
  BOOST_TEST(api.clear().ok());
  BOOST_TEST(server({"ACL", "LOG"}) == "");
}

BOOST_AUTO_TEST_CASE(passwords_work_escaped_or_not) {
  server({"ACL", "SETUSER", "app", "on", ">p@ss/w:rd#%", "~app:*", "resetchannels", "&app:*",
          "+@all"});
  server({"CONFIG", "SET", "requirepass", "a+b c="});
  for (const std::string& credentials :
       std::vector<std::string>{"app:p%40ss%2Fw%3Ard%23%25", "app:p@ss/w:rd#%",
                                ":a+b%20c=", "a+b c=", "default:a+b c="}) {
    BOOST_TEST(reaches(std::string("redis://").append(credentials).append("@").append(host)),
               credentials);
  }
  BOOST_TEST(reaches("unix://app:p%40ss%2Fw%3Ard%23%25@" +
                     server.socket_path.substr(0, server.socket_path.find('@')) + "%401.sock"));
}

BOOST_AUTO_TEST_CASE(what_cannot_be_honoured_is_refused_by_name_without_the_password) {
  const std::vector<std::pair<std::string, std::string>> refusals{
      {" ", "empty"},
      {"http://:secret@127.0.0.1", "scheme 'http'"},
      {"redis+sentinel://:secret@127.0.0.1", "names no primary"},
      {"redis+sentinel://:secret@127.0.0.1/main/one", "database"},
      {"redis://:secret@127.0.0.1:1,127.0.0.1:0", "port"},
      {"redis://:secret@127.0.0.1:1,rediss://127.0.0.1:2", "differ"},
      {"redis://:secret@127.0.0.1:1,redis://:other@127.0.0.1:2", "differ"},
      {"redis://:a@b,redissecret://@127.0.0.1:0", "port"},
      {"redis://:secret@127.0.0.1:99999", "port"},
      {"redis://:secret@127.0.0.1:0", "port"},
      {"redis://:secret@127.0.0.1.example:0", "1 to 65535"},
      {"redis://user:secret", "malformed"},
      {"redis://:secret@::1", "brackets"},
      {"redis://:secret@", "no host"},
      {"redis://:secret@127.0.0.1%00.example", "zero byte"},
      {"redis://:secret@127.0.0.1/one", "database"},
      {"redis://:secret@127.0.0.1/1?db=2", "two databases"},
      {"redis://127.0.0.1?password=secret", "parameter 'password'"},
      {"redis://127.0.0.1?password=my@secret", "percent-encode"},
      {"redis://:secret@127.0.0.1?protocol=3", "parameter 'protocol'"},
      {"redis://:secret@127.0.0.1#insecure", "fragment"},
      {"unix://relative.sock", "absolute"},
      {"unix:///" + std::string(200, 'a'), "too long"}};
  for (const auto& refusal : refusals) {
    const auto make = [&] { const RedisStore store(at(refusal.first)); };
    BOOST_TEST(refuses(make, refusal.second), refusal.first);
    BOOST_TEST(!refuses(make, "secret"), refusal.first);
  }
  BOOST_TEST(refuses([&] { const RedisStore store(options(0s)); }, "timeout must be positive"));
  BOOST_TEST(refuses([&] { const RedisStore store({.url = host, .ca_file = "a"}); }, "ignored"));
  BOOST_TEST(
      refuses([&] { const RedisStore store({.url = host, .sentinel_password = "a"}); }, "ignored"));
}

BOOST_AUTO_TEST_CASE(a_wrong_or_missing_password_is_reported_and_never_shown) {
  server({"CONFIG", "SET", "requirepass", "right"});
  for (const std::string& url : {"redis://:secret@" + host, host}) {
    const auto store = std::make_shared<RedisStore>(at(url));
    BOOST_TEST(*cached(store).run("k", giving("v")) == "v");
    BOOST_TEST(store->counters().authentication_failures > 0U);
  }
  BOOST_TEST(has_reported(redis_kind::authentication, "password was refused (WRONGPASS)"));
  BOOST_TEST(has_reported(redis_kind::authentication, "NOAUTH"));

  server.start({"--rename-command", "AUTH", ""});  // Its error quotes the command's arguments.
  BOOST_TEST(!cached(std::make_shared<RedisStore>(at("redis://:secret@" + host))).invalidate("k"));
  BOOST_TEST(!has_reported(redis_kind::authentication, "secret"));
  BOOST_TEST(!has_reported(redis_kind::unavailable, "secret"));
}

BOOST_AUTO_TEST_CASE(a_database_that_does_not_exist_is_reported_and_no_other_is_used) {
  BOOST_TEST(*cached(std::make_shared<RedisStore>(at(host + "/99"))).run("k", giving("v")) == "v");
  BOOST_TEST(has_reported(redis_kind::connection, "SELECT: ERR DB index is out of range"));
  BOOST_TEST(server.keys().empty());
}

BOOST_AUTO_TEST_CASE(a_user_who_may_not_ask_for_info_is_served_and_told_what_to_allow) {
  server({"ACL", "SETUSER", "default", "-info"});
  wait_until_caching(cached(connected(options())));
  BOOST_TEST(has_reported(redis_kind::rejected, "allow the user +info"));
}

BOOST_AUTO_TEST_CASE(a_password_function_is_asked_for_each_connection) {
  std::atomic<int> version{1};
  redis_options given = at("redis://app:@" + host);
  given.password = [&]() -> std::string {
    if (version == 0) throw std::runtime_error("the secret is locked");
    return "secret" + std::to_string(version);
  };
  server({"ACL", "SETUSER", "app", "on", ">secret1", "~*", "&*", "+@all"});
  const auto api = cached(in_front_of(connected(given)));
  wait_until_caching(api, "before");

  server({"ACL", "SETUSER", "app", "resetpass", ">secret2"});
  server({"CLIENT", "KILL", "USER", "app"});
  wait_until([&] { return has_reported(redis_kind::authentication, "WRONGPASS"); });
  BOOST_TEST(*api.run("during", giving("v")) == "v");
  version = 0;
  wait_until([&] { return has_reported(redis_kind::authentication, "has thrown"); });
  version = 2;
  wait_until_caching(api, "after");
  BOOST_TEST(!has_reported(redis_kind::authentication, "secret"));

  given.url = "redis://app:other@" + host;
  BOOST_TEST(refuses([&] { const RedisStore store(given); }, "give only one"));
}

BOOST_AUTO_TEST_CASE(a_password_function_that_blocks_delays_no_call_and_no_other_store) {
  gate answers;
  redis_options slow = options(20ms);
  slow.connect_timeout = 50ms;
  slow.password = [&] {
    answers.wait();
    return "";
  };
  const auto api = cached(std::make_shared<RedisStore>(slow));
  BOOST_TEST(*api.run("k", giving("v")) == "v");
  wait_until_caching(cached(connected(options())), "other");
  wait_until([&] { return has_reported(redis_kind::connection, "reading the password"); });
  answers.open();
  wait_until_caching(api);
}

BOOST_AUTO_TEST_CASE(a_server_that_shards_and_does_not_say_so_names_the_fix_which_works) {
  server.start({"--cluster-enabled", "yes", "--rename-command", "HELLO", ""});
  redis_server::words take{"CLUSTER", "ADDSLOTS"};
  for (int slot = 0; slot < 16'384; ++slot) take.push_back(std::to_string(slot));
  server(take);
  server.await({"CLUSTER", "INFO"}, "cluster_state:ok");

  const auto plain = cached(connected(options()));
  BOOST_TEST(*plain.run("k", giving("v")) == "v");
  BOOST_TEST(has_reported(redis_kind::rejected, "put options.prefix in braces"));
  BOOST_TEST(plain.invalidate("k").error().message().find("in braces") != std::string::npos);

  redis_options braced = options();
  braced.prefix = "{app}:";
  const auto api = cached(in_front_of(connected(braced)));
  for (const char* key : {"a", "b"}) wait_until_caching(api, key);
  BOOST_TEST(*api.invalidate("a"));
  BOOST_TEST(api.clear().ok());
}

BOOST_AUTO_TEST_SUITE_END()
