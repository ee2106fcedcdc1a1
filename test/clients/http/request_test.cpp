// How a request is put together: its URL, default headers, content and hook; and the defaults.
#include <holdfast/http_json.hpp>
#include <holdfast/settings.hpp>

#include "api_rig.hpp"

namespace {

struct shop_line {
  std::string name;
  int count = 0;
  std::optional<double> price;
};
BOOST_DESCRIBE_STRUCT(shop_line, (), (name, count, price))

struct shop_order {
  std::vector<shop_line> lines;
  std::map<std::string, bool> flags;
};
BOOST_DESCRIBE_STRUCT(shop_order, (), (lines, flags))

struct request_rig : virtual_rig {
  request_rig() { answer_with({}); }

  http::client_options at(std::string base_url) {
    http::client_options given = faked();
    given.base_url = std::move(base_url);
    return given;
  }

  template <class... Args>
  bool survives(time_span reply, const call_options& options, const Args&... args) {
    latency = reply;
    return http::client(faked(), clock.env(), args...).get("http://a/", options).ok();
  }

  const scratch_folder folder;
};

std::string refusal_of(std::string_view body) {
  const result<shop_order> read = http::read_json<shop_order>(body);
  BOOST_TEST((read.error().code() == http::errc::unexpected_body));
  return read.error().message().substr(std::size("unexpected body:"));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(http_requests, request_rig)

BOOST_AUTO_TEST_CASE(a_path_follows_the_base_url_with_one_slash) {
  for (const auto& [base, path, whole] : std::vector<std::array<const char*, 3>>{
           {"https://a/v1", "/items", "https://a/v1/items"},
           {"https://a/v1/", "/items", "https://a/v1/items"},
           {" https://a/v1\n", "items/", "https://a/v1/items/"},
           {"https://a", "items:batch?to=http://b", "https://a/items:batch?to=http://b"},
           {"https://a/v1", "", "https://a/v1"},
           {"https://a/v1", "?page=2", "https://a/v1?page=2"},
           {"https://a/v1?version=3", "/items?page=2", "https://a/v1/items?page=2&version=3"},
           {"https://a/v1?v=3&k=1", "https://a/b?k=2", "https://a/b?k=2&v=3"},
           {"https://a", "//b/items", "https://a/b/items"},
           {"https://a", "@b/items", "https://a/@b/items"},
           {"https://a/v1", "HTTP://b/items", "http://b/items"}}) {
    BOOST_TEST(http::client(at(base)).get(path).ok());
    BOOST_TEST(seen.back().url == whole);
  }
  BOOST_TEST(
      (http::client(at("https://a")).get("ftp://b/").error().code() == http::errc::invalid_url));
  BOOST_CHECK_THROW(http::client(at("a/v1")), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_query_is_encoded_and_keeps_answers_apart) {
  const caching_client web{at("https://a"), cache_options{.ttl = 1h}};
  BOOST_TEST(body_of(web.send({.url = "/s?x=1#f", .query = {{"q", "a&b=c +%é#"}, {"q", ""}}})) ==
             "1");
  BOOST_TEST(seen.back().url == "https://a/s?x=1&q=a%26b%3Dc%20%2B%25%C3%A9%23&q=");
  BOOST_TEST(body_of(web.send({.url = "/s", .query = {{"q", 1}}})) == "2");
  BOOST_TEST(http::form(std::map<std::string, int>{{"a", 0}}).bytes == "a=0");
  BOOST_TEST(http::form({{"a", 0}, {"b", true}, {"c", std::string_view("d")}}).bytes ==
             "a=0&b=true&c=d");
  BOOST_TEST(body_of(web.get("/s?q=1")) == "2");
}

BOOST_AUTO_TEST_CASE(default_headers_and_auth_go_only_to_the_base_origin) {
  http::client_options given = at("https://a/v1");
  given.headers = {{"X-Key", "k"}, {"Accept", "one"}, {"Accept", "two"}, {"User-Agent", "mine"}};
  given.auth = http::basic_auth("Aladdin", "open sesame");
  const http::client web(given);
  BOOST_TEST(web.send({.url = "https://A:443/other", .headers = {{"x-key", "own"}}}).ok());
  BOOST_TEST((seen.back().headers ==
              http::headers{{"x-key", "own"},
                            {"Accept", "one"},
                            {"Accept", "two"},
                            {"User-Agent", "mine"},
                            {"Authorization", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="}}));
  for (const char* other : {"http://a/v1", "https://a:8443/v1", "https://b/v1"})
    BOOST_TEST((web.get(other).ok() && seen.back().headers.empty()));

  serve = [](const http::request& asked) {
    return asked.url == "https://b/" ? http::response{}
                                     : http::response{302, {{"Location", "https://b"}}};
  };
  BOOST_TEST((web.get("/away").ok() && seen.back().headers.empty()));
  given.before_attempt = [](http::request& asked) { asked.url = "https://b/"; };
  BOOST_TEST((http::client(given).get("/").ok() && seen.back().headers.empty()));
  given.headers = {{"X-Key", "a\nb"}};
  BOOST_CHECK_THROW(http::client{given}, std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(content_has_its_type_and_a_users_text_stays_text) {
  const http::client web(at("https://a"));
  BOOST_TEST(web.send(http::patch("/", http::form({{"a b", "1&2"}, {"c", "+"}}))).ok());
  BOOST_TEST((seen.back().method == "PATCH" && seen.back().body == "a%20b=1%262&c=%2B"));
  BOOST_TEST(seen.back().headers["Content-Type"] == "application/x-www-form-urlencoded");

  std::ofstream(folder.path + "/a.csv") << "1,2";
  const http::content parts =
      http::multipart({{"x\"\r\nEvil: 1", "plain"},
                       {"table", http::file(folder.path + "/a.csv", "text/csv")},
                       {"made", http::generated([] { return trickle({"a", "", "b"}); }), "m.bin"}});
  BOOST_TEST(web.send(http::post("/", parts)).ok());
  const std::string mark = "--" + parts.type.substr(parts.type.find('=') + 1);
  const std::string head = mark + "\r\nContent-Disposition: form-data; name=";
  BOOST_TEST(
      seen.back().body ==
      head + "\"x%22%0D%0AEvil: 1\"\r\n\r\nplain\r\n" + head +
          "\"table\"; filename=\"a.csv\"\r\nContent-Type: text/csv\r\n\r\n1,2\r\n" + head +
          "\"made\"; filename=\"m.bin\"\r\nContent-Type: application/octet-stream\r\n\r\nab\r\n" +
          mark + "--\r\n");
  BOOST_CHECK_THROW(http::multipart({{"a", http::text("", "a\r\nb")}}), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(json_is_written_and_read_with_members_to_spare) {
  const http::request asked = http::post("/", http::json(shop_line{"tea", 2, 0.1}));
  BOOST_TEST(asked.headers["Content-Type"] == "application/json");
  BOOST_TEST(http::read_json<shop_line>(asked.body)->price.value() == 0.1);
  BOOST_TEST(http::json({{"a", 1}, {"b", "c"}}).bytes == R"({"a":1,"b":"c"})");
  BOOST_CHECK_THROW(http::json(std::nan("")), std::invalid_argument);

  const outcome answer = http::response{
      .body =
          "\xEF\xBB\xBF"
          R"({"lines": [{"name": "jam", "count": 1, "new": 0}], "flags": {"a": true}} )"};
  const shop_order order = *http::read_json<shop_order>(answer);
  BOOST_TEST((order.lines.at(0).name == "jam" && !order.lines[0].price && order.flags.at("a")));
  BOOST_TEST(http::read_json(*answer)->at("flags").is_object());
  BOOST_TEST(
      (http::read_json<int>(outcome(failure(errc::timeout))).error().code() == errc::timeout));
}

BOOST_AUTO_TEST_CASE(bad_json_says_what_is_wrong_and_where) {
  BOOST_TEST(refusal_of("{\n  \"lines\": ?}") ==
             "it is not JSON: syntax error at line 2, column 12");
  BOOST_TEST(refusal_of("") == "it is not JSON: incomplete JSON at line 1, column 1");
  BOOST_TEST(refusal_of("[]") == "at $: expected an object, but found array");
  BOOST_TEST(refusal_of(R"({"lines": []})") == "at $.flags: it is missing");
  BOOST_TEST(
      refusal_of(R"({"lines": [{"name": "a", "count": 1}, {"name": "b", "count": "secret"}]})") ==
      "at $.lines[1].count: expected a number, but found string");
  BOOST_TEST(refusal_of(R"({"lines": [{"name": "a", "count": 1.5}]})")
                 .starts_with("at $.lines[0].count: "));
  BOOST_TEST(refusal_of(R"({"lines": [], "flags": {"a\n": 1}})") ==
             "at $.flags.a: expected true or false, but found number");
  BOOST_TEST(refusal_of(std::string(100'000, '[')).starts_with("it is not JSON: too deep"));
}

BOOST_AUTO_TEST_CASE(the_hook_changes_each_attempt_after_its_queue) {
  http::client_options given = at("https://a");
  given.before_attempt = [this](http::request& asked, const call_info& info) -> task<void> {
    asked.headers.add("X-Signed", std::to_string(info.attempt()) + " at " +
                                      std::to_string(clock.elapsed() / 1s) + " " + asked.url);
    co_await sleep_for(1ms);
    asked.query = {{"key", "k"}};
  };
  const http::client web{given, bulkhead_options{.max_concurrent = 1, .max_queued = 1},
                         clock.env()};
  latency = 2s;
  serve = [this](const http::request&) { return http::response{seen.size() == 2 ? 503 : 200}; };
  start(web, {.url = "/first"});
  const sender& second = start(web, {.url = "/x", .query = {{"a", "1"}}});
  clock.advance(10s);
  BOOST_TEST(second.got.value().ok());
  BOOST_TEST(seen.at(1).headers["X-Signed"] == "1 at 2 https://a/x?a=1");
  BOOST_TEST((seen.at(2).headers == http::headers{{"X-Signed", "2 at 4 https://a/x?a=1"}}));
  BOOST_TEST(seen[2].url == "https://a/x?a=1&key=k");
}

BOOST_AUTO_TEST_CASE(a_hook_that_fails_sends_nothing_and_is_not_the_origins_fault) {
  http::client_options given = at("https://a");
  given.before_attempt = [](http::request& asked) {
    if (asked.method == "POST") throw std::runtime_error("no key");
    asked.headers.add("X-Bad", "a\r\nb");
  };
  const http::client web{given, circuit_breaker_options{.min_calls = 1}, clock.env()};
  const outcome thrown = web.send(http::post("/"));
  BOOST_TEST((says(thrown, "no key") && thrown.attempts() == 3));
  BOOST_TEST((web.get("/").error().code() == http::errc::invalid_request && seen.empty()));
}

BOOST_AUTO_TEST_CASE(an_answer_to_the_hooks_credentials_reaches_nobody_else) {
  http::client_options given = at("https://a");
  given.before_attempt = [](http::request& asked, const call_info& info) {
    asked.headers.add("X-Request-Id", "r");
    if (const auto* const user = info.get<std::string>()) asked.headers.add("X-User", *user);
  };
  const caching_client web{given, cache_options{.ttl = 1h}, clock.env()};
  serve = [](const http::request& asked) {
    return http::response{.body = std::string(asked.headers["X-User"])};
  };
  latency = 1s;
  const sender& ann = start(web, {.url = "/me"}, {.values = {std::string("ann")}});
  const sender& bob = start(web, {.url = "/me"}, {.values = {std::string("bob")}});
  clock.advance(5s);
  BOOST_TEST((body_of(ann.got.value()) == "ann" && body_of(bob.got.value()) == "bob"));
  BOOST_TEST((body_of(web.get("/me")).empty() && web.get("/me").source() == source::cache));
}

BOOST_AUTO_TEST_CASE(a_default_timeout_undercuts_nothing_that_was_set) {
  BOOST_TEST(!survives(11s, {}));
  BOOST_TEST(survives(45s, {}, timeout_options{.after = 120s}));
  BOOST_TEST(survives(45s, {}, total_timeout_options{.after = 120s}));
  BOOST_TEST(survives(45s, {.within = 120s}));
  BOOST_TEST(!survives(45s, {.within = 120s}, timeout_options{.after = 10s}));
  BOOST_TEST(
      !survives(45s, {}, timeout_options{.after = 120s}, total_timeout_options{.after = 30s}));

  seen.clear();
  BOOST_TEST((!survives(11s, {}, retry_options{.attempts = 6}) && seen.size() == 6U));
  const http::client web(faked(), clock.env());
  latency = 45s;
  BOOST_TEST(web.with(timeout_options{.after = 120s}).get("http://a/").ok());
  web.update(timeout_options{.after = 120s});
  BOOST_TEST(web.get("http://a/").ok());
}

BOOST_AUTO_TEST_CASE(a_limit_in_a_settings_file_is_set_even_if_it_equals_the_default) {
  std::ofstream(folder.path + "/s.toml")
      << "[a]\ntimeout.after = '2m'\n[b]\ntimeout.after = '2m'\ntotal_timeout.after = '30s'";
  const settings config = settings::load(folder.path + "/s.toml");
  BOOST_TEST(survives(45s, {}, config["a"]));
  BOOST_TEST(!survives(45s, {}, config["b"]));
}

BOOST_AUTO_TEST_CASE(responses_in_memory_are_bounded_in_bytes) {
  serve = [](const http::request&) { return http::response{.body = std::string(8 << 20, 'x')}; };
  const auto fill = [&](const auto& web) {
    for (int page = 0; page < 24; ++page) BOOST_TEST(web.get("/" + std::to_string(page)).ok());
    BOOST_TEST(web.get("/23").source() == source::cache);
    BOOST_TEST(web.store()->size() == 15U);
  };
  fill(caching_client{at("https://a"), cache_options{.ttl = 1h}});
  fill(http::basic_client<cache<AdaptiveStore>>{
      at("https://a"), cache_options{.ttl = 1h},
      std::make_shared<AdaptiveStore>(AdaptiveStore::options{.max_size = 100})});
}

BOOST_AUTO_TEST_SUITE_END()
