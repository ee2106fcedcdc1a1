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
  BOOST_TEST(detail::redis_address("redis://cache.invalid/1").name() == "cache.invalid:6379");
  BOOST_TEST(detail::redis_address("redis://[::1]").name() == "[::1]:6379");
}

BOOST_AUTO_TEST_CASE(passwords_work_escaped_or_not) {
  server({"ACL", "SETUSER", "app", "on", ">p@ss/w:rd#%", "~app:*", "&app:*", "+@all"});
  server({"CONFIG", "SET", "requirepass", "a+b c="});
  for (const std::string credentials :
       {"app:p%40ss%2Fw%3Ard%23%25", "app:p@ss/w:rd#%", ":a+b%20c=", "a+b c=", "default:a+b c="}) {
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
      {"redis+sentinel://:secret@127.0.0.1", "scheme 'redis+sentinel'"},
      {"redis://:secret@127.0.0.1:1,127.0.0.1:2", "Cluster"},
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
  BOOST_TEST(server({"DBSIZE"}) == "0");
}

#ifdef HOLDFAST_REDIS_TLS
BOOST_AUTO_TEST_CASE(certificates_are_verified) {
  const std::string pem = server.folder.path + "/both.pem";
  child_process openssl({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                         "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext",
                         "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem});
  BOOST_REQUIRE(openssl.wait() == 0);
  const std::string tls_port = std::to_string(free_port());
  server.start({"--tls-port", tls_port, "--tls-cert-file", pem, "--tls-key-file", pem,
                "--tls-ca-cert-file", pem});
  const auto caches = [&](const std::string& name, const std::string& ca_file) {
    redis_options given = at("rediss://" + name + ":" + tls_port);
    given.ca_file = ca_file;
    given.cert_file = pem;
    const auto api = cached(std::make_shared<RedisStore>(given));
    const std::string large(500'000, 'x');
    return *api.run("k", giving(large)) == large && *api.run("k", giving("")) == large;
  };

  BOOST_TEST(caches("127.0.0.1", pem));
  BOOST_TEST(!caches("127.0.0.1", ""));
  BOOST_TEST(has_reported(redis_kind::connection, "certificate refused: self"));
  BOOST_TEST(!caches("localhost", pem));
  BOOST_TEST(has_reported(redis_kind::connection, "mismatch"));
  BOOST_TEST(refuses([&] { caches("127.0.0.1", pem + ".missing"); }, "ca_file"));
}
#else
BOOST_AUTO_TEST_CASE(tls_is_refused_where_hiredis_has_none) {
  BOOST_TEST(refuses([&] { const RedisStore store(at("rediss://" + host)); }, "TLS"));
}
#endif

BOOST_AUTO_TEST_SUITE_END()
