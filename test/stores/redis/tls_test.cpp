#include "redis_rig.hpp"

namespace {

struct tls_rig : redis_rig {
  /// A file with a key and a certificate for `name`, signed by `authority`, or else by itself.
  std::string certificate(const std::string& file, const std::string& name,
                          const std::string& authority = {}) {
    std::string pem = server.folder.path + '/' + file + ".pem";
    std::vector<std::string> command{"openssl",
                                     "req",
                                     "-x509",
                                     "-newkey",
                                     "ec",
                                     "-pkeyopt",
                                     "ec_paramgen_curve:P-256",
                                     "-nodes",
                                     "-subj",
                                     "/CN=" + file,
                                     "-addext",
                                     "subjectAltName=" + name,
                                     "-keyout",
                                     pem,
                                     "-out",
                                     pem};
    if (!authority.empty()) command.insert(command.end(), {"-CA", authority, "-CAkey", authority});
    BOOST_REQUIRE(child_process(command).wait() == 0);
    return pem;
  }

  /// The settings of a server that speaks only TLS, and wants a client's certificate.
  redis_server::words secured(const redis_server& whom, const std::string& name) {
    std::string pem = certificate("server" + std::to_string(whom.port), name, authority);
    return {"--port",
            "0",
            "--tls-port",
            std::to_string(whom.port),
            "--tls-cert-file",
            pem,
            "--tls-key-file",
            pem,
            "--tls-ca-cert-file",
            authority,
            "--tls-cluster",
            "yes",
            "--tls-replication",
            "yes"};
  }

  redis_options at(const std::string& url) {
    redis_options given = options_for(url);
    given.ca_file = authority;
    given.cert_file = client;
    return given;
  }

  static bool caches(const redis_options& given) {
    const auto api = cached(std::make_shared<RedisStore>(given));
    const std::string large(500'000, 'x');
    return *api.run("k", giving(large)) == large && *api.run("k", giving("")) == large;
  }

  const std::string authority = certificate("authority", "DNS:authority");
  const std::string stranger = certificate("stranger", "DNS:stranger");
  const std::string client = certificate("client", "DNS:client", authority);
  const std::string port = ':' + std::to_string(server.port);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(redis_tls, tls_rig)

BOOST_AUTO_TEST_CASE(the_servers_name_and_authority_are_verified) {
  server.start(secured(server, "IP:127.0.0.1"));
  BOOST_TEST(caches(at("rediss://127.0.0.1" + port)));
  BOOST_TEST(!caches(at("rediss://localhost" + port)));
  BOOST_TEST(has_reported(redis_kind::connection, "certificate refused: hostname mismatch"));

  server.start(secured(server, "DNS:localhost"));
  redis_options given = at("rediss://localhost" + port);
  BOOST_TEST(caches(given));
  BOOST_TEST(!caches(at("rediss://127.0.0.1" + port)));
  for (const std::string& other : {stranger, std::string()}) {
    errors.clear();
    given.ca_file = other;
    BOOST_TEST(!caches(given));
    BOOST_TEST(has_reported(redis_kind::connection, "certificate refused: self"));
  }
  given.ca_file = authority + ".missing";
  BOOST_TEST(refuses([&] { caches(given); }, "ca_file"));
}

BOOST_AUTO_TEST_CASE(a_client_certificate_that_is_missing_or_foreign_is_reported) {
  server.start(secured(server, "IP:127.0.0.1"));
  redis_options given = at("rediss://" + server.host());
  given.cert_file = "";
  BOOST_TEST(!caches(given));
  BOOST_TEST(has_reported(redis_kind::connection, "certificate required"));
  given.cert_file = stranger;
  BOOST_TEST(!caches(given));
  BOOST_TEST(has_reported(redis_kind::connection, "unknown ca"));
  BOOST_TEST(!caches(options()));
}

BOOST_AUTO_TEST_CASE(memory_hears_of_changes_and_both_links_come_back) {
  const redis_server::words settings = secured(server, "IP:127.0.0.1");
  const auto near = std::make_shared<tiered>(
      std::make_shared<LruStore>(), std::make_shared<RedisStore>(at("rediss://" + server.host())));
  for (int starts = 0; starts < 2; ++starts) {
    server.start(settings);
    server.await({"PUBSUB", "CHANNELS"}, "app:");
    wait_until([&] { return cached(near).run("k", giving("v")) && near->peek<std::string>("k"); });
    server({"PUBLISH", "app:~changes:0", ":k"});
    wait_until([&] { return near->trusts_memory() && !near->peek<std::string>("k"); });
  }
}

BOOST_AUTO_TEST_CASE(a_primary_that_a_sentinel_names_by_address_may_have_the_urls_name) {
  server.start(secured(server, "DNS:localhost"));
  redis_server sentinel({"--sentinel"});
  sentinel.start(secured(sentinel, "DNS:localhost"));
  sentinel({"SENTINEL", "MONITOR", "main", "127.0.0.1", std::to_string(server.port), "1"});
  const redis_options given =
      at("rediss+sentinel://localhost:" + std::to_string(sentinel.port) + "/main");
  BOOST_TEST(caches(given));

  server.start(secured(server, "DNS:elsewhere.test"));
  BOOST_TEST(!caches(given));
  BOOST_TEST(has_reported(redis_kind::connection, "mismatch"));
}

BOOST_AUTO_TEST_CASE(the_files_are_read_again_for_each_connection) {
  server.start(secured(server, "IP:127.0.0.1"));
  const auto api = cached(connected(at("rediss://" + server.host())));
  wait_until_caching(api);

  std::filesystem::remove(client);
  server.process->kill();
  wait_until([&] { return has_reported(redis_kind::connection, "cert_file"); });
  certificate("authority", "DNS:successor");
  certificate("client", "DNS:client", authority);
  server.start(secured(server, "IP:127.0.0.1"));
  wait_until_caching(api);
}

BOOST_AUTO_TEST_SUITE_END()
