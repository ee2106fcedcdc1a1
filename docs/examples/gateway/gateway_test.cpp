// The gateway on virtual time, with no sockets.
#include "gateway.hpp"

#define BOOST_TEST_MAIN
#include <boost/test/unit_test.hpp>

using namespace web;

struct gateway_rig {
  http::response send(const std::string& method, const std::string& url, const char* who = "acme") {
    const http::request asked{method, url, {{"X-Tenant", who}}};
    return sync_wait(with_environment(clock.env(), proxy.handle(asked)));
  }

  task<http::response> replica(const http::request& asked) {
    ++seen;
    if (asked.url.starts_with("http://hangs") || asked.url.ends_with("/slow")) {
      co_await sleep_for(1h);
    }
    if (asked.url.ends_with("/quota")) co_return http::response{.status = 429};
    http::response answer{.status = asked.url.ends_with("/none") ? 404 : 200};
    answer.headers.add("Cache-Control", "max-age=30");
    co_return answer;
  }

  testing::virtual_time clock;
  int seen = 0;
  std::vector<std::string> log;
  gateway proxy{settings::parse("[web]\ncache.ttl = '1h'\nrate_limit = { calls = 20, per = '1h' }\n"
                                "balance.replicas = ['a', 'b', 'hangs']"),
                [this](const std::string& line) { log.push_back(line); }, clock.env(),
                [this](const http::request& asked) { return replica(asked); }};
};

BOOST_FIXTURE_TEST_CASE(answers_are_kept_for_their_own_time, gateway_rig) {
  for (const auto& [url, kept] : {std::pair{"/page", 30s}, {"/none", 10s}}) {
    const int status = send("GET", url).status;
    seen = 0;
    clock.advance(kept - 1s);
    BOOST_TEST((send("GET", url).status == status && seen == 0));
    clock.advance(2s);
    BOOST_TEST((send("GET", url).status == status && seen > 0));
  }
}

BOOST_FIXTURE_TEST_CASE(a_replica_that_hangs_fails_no_get_and_a_tenant_has_a_limit, gateway_rig) {
  for (int n = 0; n < 20; ++n) BOOST_TEST(send("GET", '/' + std::to_string(n)).status == 200);
  BOOST_TEST(send("GET", "/more").status == 429);
  BOOST_TEST(send("GET", "/more", "zenith").status == 200);
}

BOOST_FIXTURE_TEST_CASE(a_post_is_sent_once_and_each_line_names_its_request, gateway_rig) {
  BOOST_TEST((send("POST", "/slow").status == 504 && seen == 1));
  BOOST_TEST(log.size() > 2U);
  for (const std::string& line : log) BOOST_TEST(line.starts_with("request 1: "), line);
}

BOOST_FIXTURE_TEST_CASE(one_tenants_failures_shut_out_no_other, gateway_rig) {
  gateway open{settings::parse("[web]\ncache.ttl = '1h'\nrate_limit.calls = 1000\n"
                               "balance.replicas = ['a', 'b', 'c']"),
               [](const std::string&) {}, clock.env(),
               [this](const http::request& asked) { return replica(asked); }};
  const auto status = [&](const std::string& url, const char* who) {
    const http::request asked{"GET", url, {{"X-Tenant", who}}};
    return sync_wait(with_environment(clock.env(), open.handle(asked))).status;
  };
  int refusals = 0;
  for (int n = 0; n < 400; ++n, clock.advance(25ms)) {
    refusals += status("/quota", "acme") == 503 ? 1 : 0;
    if (n % 4 == 0) BOOST_TEST(status('/' + std::to_string(n), "zenith") == 200);
  }
  BOOST_TEST(refusals > 100);
  BOOST_TEST(status("https://elsewhere/", "zenith") == 400);
}
