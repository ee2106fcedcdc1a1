#include <holdfast/settings.hpp>

#include <fstream>

#include "http_rig.hpp"
#include "support/child_process.hpp"

namespace {

struct tenant {
  std::string name;
};

struct gateway_rig : virtual_rig {
  template <class... More>
  gateway_client gateway(const More&... more) {
    const auto by_tenant = [](const call_info& call) {
      return call.get<tenant>() != nullptr ? call.get<tenant>()->name : "";
    };
    return {cache_options{.ttl = 1min},
            balance_options{.replicas = {"a.test:81", "b.test:82", "https://c.test/v2/"}},
            rate_limit_options{.calls = 100, .partition_by = by_tenant},
            faked(),
            clock.env(),
            more...};
  }

  std::ptrdiff_t sent_to(std::string_view prefix) const {
    return std::ranges::count_if(seen,
                                 [&](const auto& each) { return each.url.starts_with(prefix); });
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(http_gateways, gateway_rig)

BOOST_AUTO_TEST_CASE(a_function_can_stand_in_for_the_network) {
  const auto upstream = [](const http::request& asked) -> task<http::response> {
    co_await sleep_for(2s);
    co_return http::response{.status = 200, .body = "hello from " + asked.url};
  };
  const http::client web{http::client_options{.transport = upstream}, clock.env()};

  BOOST_TEST(body_of(web.get("http://a.test/")) == "hello from http://a.test/");
  BOOST_CHECK(clock.elapsed() == 2s);
}

BOOST_AUTO_TEST_CASE(a_replica_takes_the_place_of_the_urls_origin) {
  const gateway_client web = gateway();
  answer_with({{"Cache-Control", "no-store"}});
  for (int n = 0; n < 30; ++n) BOOST_TEST(web.get(n % 2 == 0 ? "/u?x" : "http://users/u?x").ok());
  for (const char* url : {"http://a.test:81/u?x", "http://b.test:82/u?x", "https://c.test/v2/u?x"})
    BOOST_TEST(sent_to(url) > 0, url);
  BOOST_TEST(web.get<circuit_breaker>().partitions().size() == 3U);

  const http::client unbalanced{faked(), clock.env()};
  BOOST_TEST(unbalanced.get("http://d.test/", {.values = {replica{"a.test"}}}).ok());
  BOOST_TEST(seen.back().url == "http://d.test/");
}

BOOST_AUTO_TEST_CASE(a_post_is_never_hedged_but_moves_on_from_a_replica_that_is_down) {
  const gateway_client web = gateway();
  answer_with({});
  latency = 5s;
  BOOST_TEST(web.send({"POST", "/orders"}).attempts() == 1);
  BOOST_TEST(web.send({"PUT", "/orders"}).attempts() == 2);

  latency = 1h;
  const outcome late = web.send({"POST", "/orders"});
  BOOST_TEST(failed_with(late, errc::timeout));
  BOOST_TEST(late.attempts() == 1);

  latency = 0s;
  serve = [](const http::request& asked) -> outcome {
    if (!asked.url.starts_with("https")) return fail(http::errc::connect_failed);
    return http::response{};
  };
  for (int n = 0; n < 10; ++n) BOOST_TEST(web.send({"POST", "/orders"}).ok());
}

BOOST_AUTO_TEST_CASE(the_rules_of_a_post_do_not_bind_the_calls_inside_it) {
  const caching_client tokens{cache_options{.ttl = 1h}, faked(), clock.env()};
  serve = [&](const http::request&) {
    return http::response{.status = seen.size() == 1 ? 503 : 200};
  };
  const http::request token{.url = "http://tokens.test/"};
  const auto with_token = [&](const http::request&) { return tokens.as_task(token); };
  const caching_client web{cache_options{.ttl = 1h}, http::client_options{.transport = with_token},
                           clock.env()};
  for (int n = 0; n < 3; ++n) BOOST_TEST(web.send({"POST", "http://a.test/"}).ok());
  BOOST_TEST(seen.size() == 2U);
}

BOOST_AUTO_TEST_CASE(steady_traffic_outlasts_a_bad_replica_and_a_greedy_tenant) {
  const gateway_client web = gateway();
  latency = 20ms;
  std::map<std::string, int> orders;
  serve = [&](const http::request& asked) {
    const bool is_down = asked.url.starts_with("http://a.test") && clock.elapsed() < 5s;
    if (asked.method == "POST") ++orders[asked.body];
    return http::response{is_down ? 503 : asked.url.ends_with('7') ? 404 : 200};
  };
  const call_options modest{.values = {tenant{"modest"}}};
  const call_options greedy{.values = {tenant{"greedy"}}};
  std::vector<const sender*> gets;
  std::vector<const sender*> posts;
  std::ptrdiff_t in_the_outage = 0;
  for (int n = 0; n < 1000; ++n, clock.advance(30ms)) {
    gets.push_back(&start(web, {.url = "/users/" + std::to_string(n)}, modest));
    for (int more = 0; n < 100 && more < 8; ++more)
      posts.push_back(&start(web, {"POST", "/orders", {}, std::to_string(posts.size())}, greedy));
    if (clock.elapsed() < 5s) in_the_outage = sent_to("http://a.test");
  }
  clock.run();

  for (std::size_t n = 0; n < gets.size(); ++n)
    BOOST_TEST(status_of(gets[n]->got.value()) == (n % 10 == 7 ? 404 : 200));
  BOOST_TEST(std::ranges::all_of(orders, [](const auto& each) { return each.second == 1; }));
  BOOST_TEST(std::ranges::any_of(
      posts, [](const sender* each) { return failed_with(*each->got, errc::rate_limited); }));
  BOOST_TEST(in_the_outage < 30);
  BOOST_TEST(sent_to("http://a.test") > in_the_outage + 100);
}

BOOST_AUTO_TEST_CASE(settings_lie_over_the_defaults_and_reload) {
  const scratch_folder folder;
  const std::string file = folder.path + "/web.toml";
  std::ofstream(file) << "[web]\nretry.attempts = 2\n";
  const settings config = settings::load(file);
  {
    const http::client web{retry_options{.attempts = 5}, timeout_options{.after = 2s},
                           config["web"]};

    BOOST_TEST(web.get<retry<>>().current_options().attempts == 2);
    BOOST_CHECK(web.get<total_timeout>().current_options().after == 30s);
  }
  const gateway_client web = gateway(config["web"]);
  answer_with({}, 503);
  BOOST_TEST(web.get("/a").attempts() == 2);

  std::ofstream(file) << "[web]\nretry.attempts = 4\nbalance.replicas = ['d.test']\n";
  BOOST_TEST(config.reload().ok());
  BOOST_TEST(web.get("/a").attempts() == 4);
  BOOST_TEST(web.send({"POST", "/a"}).attempts() == 1);
  BOOST_TEST(sent_to("http://d.test/a") == 5);
}

BOOST_AUTO_TEST_CASE(an_address_that_is_none_is_refused_or_else_passed_over) {
  const gateway_client web = gateway();
  const balance_options mistyped{.replicas = {"a.test:80800", "b.test"}};
  const balance_options secret{.replicas = {"ann:secret@a.test"}};
  BOOST_TEST(refuses([&] { web.update(mistyped); }, "'a.test:80800'"));
  BOOST_TEST(refuses([&] { web.update(secret); }, "with an address, which is neither HOST:PORT"));
  const settings config = settings::parse("web.balance.replicas = ['ftp://a.test']");
  BOOST_TEST(refuses([&] { gateway(config["web"]); }, "'ftp://a.test'"));

  balance_options unchecked = mistyped;
  unchecked.check_address = [](const std::string&) { return std::nullopt; };
  web.update(unchecked);
  answer_with({});
  for (int n = 0; n < 20; ++n) BOOST_TEST(web.send({"POST", "/orders"}).ok());
}

BOOST_AUTO_TEST_CASE(one_replicas_503_delays_no_attempt_on_another_but_a_429_does) {
  const gateway_client web = gateway(retry_options{.attempts = 4, .delay = 0ms});
  int status = 503;
  int refusals = 0;
  serve = [&](const http::request&) {
    return http::response{refusals-- > 0 ? status : 200, {{"Retry-After", "3"}}};
  };
  const auto wait_after = [&](int count) {
    refusals = count;
    const double before = in_ms(clock.elapsed());
    BOOST_TEST(web.send({"PUT", "/a"}).ok());
    return in_ms(clock.elapsed()) - before;
  };
  BOOST_TEST(wait_after(2) == 0);
  BOOST_TEST(wait_after(3) == 3000);
  status = 429;
  BOOST_TEST(wait_after(1) == 3000);
}

BOOST_AUTO_TEST_SUITE_END()
