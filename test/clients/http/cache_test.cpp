#include "http_rig.hpp"

namespace {

struct http_cache_rig : virtual_rig {
  caching_client with(const cache_options& given) {
    return {given, retry_options{.attempts = 1}, faked(), clock.env()};
  }

  std::string get(const http::headers& fields = {}) {
    return body_of(web.send({"GET", url, fields}));
  }

  /// In whole seconds, for how long an answer with those fields is served.
  int lifetime(const http::headers& fields, int status = 200) {
    web.clear();
    answer_with(fields, status);
    const std::string first = get();
    int seconds = 0;
    for (; get() == first; clock.advance(1s)) ++seconds;
    return seconds;
  }

  /// The bodies that requests get which are all in flight at once.
  std::string together(const std::vector<http::request>& all) {
    latency = 1ms;
    senders.clear();
    for (const http::request& each : all) start(web, each);
    clock.advance(10ms);
    std::string bodies;
    for (const sender& each : senders) bodies += body_of(each.got.value());
    return bodies;
  }

  const std::string url = "http://a.test/page";
  caching_client web = with({.ttl = 100s});
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(http_caching, http_cache_rig)

BOOST_AUTO_TEST_CASE(an_answer_is_kept_for_as_long_as_it_says_up_to_the_ttl) {
  const auto under = [&](const char* rule) { return lifetime({{"cache-control", rule}}); };
  BOOST_TEST(lifetime({}) == 100);
  BOOST_TEST(under("public, MAX-AGE=\"7\"") == 7);
  BOOST_TEST(under("max-age=60, s-maxage=5") == 5);
  BOOST_TEST(under("max-age=99999999999999999999") == 100);
  BOOST_TEST(under("other=\"a, no-store\", max-age=7") == 7);
  for (const char* none : {"max-age=0", "max-age=soon", "max-age=9, no-store", "no-cache",
                           "private", "public; no-store", "public;max-age=0"})
    BOOST_TEST(under(none) == 0, none);
  BOOST_TEST(lifetime({{"Cache-Control", "max-age=10"}, {"Age", "4"}}) == 6);
  BOOST_TEST(lifetime({{"Date", "Sun, 06 Nov 1994 08:49:30 GMT"},
                       {"Expires", "Sun, 06 Nov 1994 08:49:37 GMT"}}) == 7);
  BOOST_TEST(lifetime({{"Cache-Control", "max-age=10"}, {"Age", "4, 9"}}) == 6);
  BOOST_TEST(lifetime({{"Cache-Control", "max-age=10"}, {"Age", "-4"}}) == 10);
  BOOST_TEST(lifetime({{"Expires", "0"}}) == 0);
  BOOST_TEST(lifetime({{"Pragma", "no-cache"}}) == 0);
  BOOST_TEST(lifetime({{"Set-Cookie", "session=1"}}) == 0);
  BOOST_TEST(lifetime({{"Vary", "*"}}) == 0);
  BOOST_TEST(lifetime({}, 202) == 0);
}

BOOST_AUTO_TEST_CASE(a_hit_tells_its_age_and_a_request_can_bound_that) {
  answer_with({{"Cache-Control", "max-age=60"}, {"Age", "4"}});
  BOOST_TEST(get() == "1");
  clock.advance(10'500ms);
  BOOST_TEST(web.get(url)->headers["Age"] == "14");
  BOOST_TEST(get({{"Cache-Control", "max-age=14"}}) == "1");
  BOOST_TEST(get({{"Cache-Control", "min-fresh=46"}}) == "1");
  BOOST_TEST(get({{"Cache-Control", "max-age=13"}}) == "2");
  BOOST_TEST(get({{"Cache-Control", "min-fresh=57"}}) == "3");
  BOOST_TEST(get() == "3");
}

BOOST_AUTO_TEST_CASE(only_a_plain_get_or_head_is_kept_or_shared) {
  answer_with({{"Cache-Control", "max-age=60"}});
  const http::request plain{.url = url};
  BOOST_TEST(together({plain, plain, {"HEAD", url}, {"head", url}, {.url = url + "?q"}}) ==
             "11223");
  const http::request post{"POST", url + "/other", {{"Idempotency-Key", "7"}}};
  BOOST_TEST(together({post, post, plain}) == "451");
  BOOST_TEST(get({{"Cache-Control", "no-cache"}}) == "6");
  BOOST_TEST(get({{"Range", "bytes=0-1"}}) == "7");
  BOOST_TEST(body_of(web.get(url, {.values = {unshared{}}})) == "8");
  BOOST_TEST(get({{"X-Request-Id", "new"}}) == "6");
}

BOOST_AUTO_TEST_CASE(those_who_join_get_no_answer_that_was_for_one_request) {
  const http::request plain{.url = url};
  for (const http::headers& fields : std::vector<http::headers>{{{"Cache-Control", "no-store"}},
                                                                {{"Cache-Control", "no-cache"}},
                                                                {{"Cache-Control", "max-age=0"}},
                                                                {{"Set-Cookie", "a=1"}}}) {
    answers = 0;
    answer_with(fields);
    BOOST_TEST(together({plain, plain, plain}) == "123");
  }
}

BOOST_AUTO_TEST_CASE(one_users_answer_never_reaches_another) {
  answer_with({{"Cache-Control", "public, max-age=60"}});
  const std::vector<http::request> users{{"GET", url, {{"Authorization", "ann"}}},
                                         {"GET", url, {{"authorization", "bob"}}},
                                         {"GET", url, {{"Cookie", "ann"}}},
                                         {"GET", url, {{"Cookie", "ann"}, {"Cookie", "more"}}},
                                         {"GET", "http://ann:a@a.test/page"},
                                         {"GET", "http://ann:b@a.test/page"},
                                         {"GET", url, {{"Host", "b.test"}}},
                                         {"GET", url}};
  BOOST_TEST(together(users) == "12345678");
  BOOST_TEST(together(users) == "12345678");

  web.clear();
  answer_with({{"Cache-Control", "private"}});
  BOOST_TEST(together({users[0], users[0]}) == "99");
}

BOOST_AUTO_TEST_CASE(each_variant_is_kept_and_shared_by_itself) {
  answer_with({{"Vary", "Accept, accept-language"}});
  const http::request english{"GET", url, {{"Accept-Language", "en"}}};
  const http::request german{"GET", url, {{"Accept-Language", "de"}}};
  const http::request any{.url = url};
  BOOST_TEST(together({english, german, english, german, any}) == "12123");
  BOOST_TEST(together({any, german, english}) == "321");
  BOOST_TEST(get({{"accept-language", "de"}, {"X-Request-Id", "new"}}) == "2");
  BOOST_TEST(seen.size() == 3U);
}

BOOST_AUTO_TEST_CASE(an_expired_answer_is_revalidated) {
  std::string version = "\"a\"";
  serve = [&](const http::request& asked) {
    const http::headers fields{{"ETag", version},
                               {"Cache-Control", "max-age=10"},
                               {"Vary", "Accept"},
                               {"Turn", std::to_string(seen.size())}};
    const bool is_same = asked.headers["If-None-Match"] == version;
    return http::response{is_same ? 304 : 200, fields, is_same ? "" : version};
  };
  BOOST_TEST(get() == version);
  clock.advance(10s);
  const outcome confirmed = web.get(url);
  BOOST_TEST(seen.back().headers["If-None-Match"] == version);
  BOOST_TEST(confirmed->status == 200);
  BOOST_TEST(confirmed->body == version);
  BOOST_TEST(confirmed->headers["Turn"] == "2");
  clock.advance(9s);
  BOOST_TEST(web.get(url).source() == source::cache);

  clock.advance(1s);
  version = "\"b\"";
  BOOST_TEST(get() == version);
  BOOST_TEST(web.send({"GET", url, {{"If-None-Match", version}}})->status == 304);
  clock.advance(10s);
  BOOST_TEST(get({{"Accept", "text/csv"}}) == version);
  BOOST_TEST(!seen.back().headers.contains("If-None-Match"));
}

BOOST_AUTO_TEST_CASE(a_change_removes_what_is_cached_of_its_url) {
  answer_with({});
  const http::request plain{.url = url};
  const http::request anns{"GET", url, {{"Cookie", "ann"}}};
  BOOST_TEST(together({plain, anns}) == "12");
  BOOST_TEST(web.send({"PUT", url}).ok());
  BOOST_TEST(together({plain, anns, plain}) == "454");
  BOOST_TEST(web.invalidate(url).ok());
  BOOST_TEST(get() == "6");
  BOOST_TEST(!web.invalidate("a.test"));
}

BOOST_AUTO_TEST_CASE(a_stale_answer_stands_in_for_an_outage_unless_it_forbids_that) {
  web = with({.ttl = 10s, .stale_if_error = 1h});
  const auto after = [&](const char* rule, int status) {
    web.clear();
    answer_with({{"Cache-Control", rule}, {"ETag", "a"}});
    get();
    clock.advance(10s);
    answer_with({}, status);
    return status_of(web.get(url));
  };
  BOOST_TEST(after("max-age=5", 503) == 200);
  BOOST_TEST(after("max-age=5, must-revalidate", 503) == 503);
  BOOST_TEST(after("no-cache", 503) == 503);
  BOOST_TEST(after("s-maxage=5", 503) == 503);
  BOOST_TEST(after("max-age=5", 404) == 404);
  answer_with({}, 503);
  BOOST_TEST(status_of(web.get(url)) == 503);
}

BOOST_AUTO_TEST_CASE(a_404_is_kept_if_failure_ttl_says_so_and_the_answer_allows_it) {
  const auto not_found = [](const failure& error) {
    return error.code() == http::status_code(404) ? 10s : 0s;
  };

  web = with({.ttl = 1h, .failure_ttl = not_found});
  const auto requests_in_20_s = [&](const char* rule) {
    web.clear();
    seen.clear();
    answer_with({{"Cache-Control", rule}}, 404);
    for (int n = 0; n < 20; ++n, clock.advance(1s)) BOOST_TEST(status_of(web.get(url)) == 404);
    return seen.size();
  };
  BOOST_TEST(requests_in_20_s("") == 2U);
  BOOST_TEST(requests_in_20_s("max-age=5") == 4U);
  BOOST_TEST(requests_in_20_s("no-store") == 20U);

  BOOST_TEST(requests_in_20_s("") == 2U);
  BOOST_TEST(!web.get(url));
  answer_with({});
  BOOST_TEST(web.send({"PUT", url}).ok());
  BOOST_TEST(web.get(url).ok());
}

BOOST_AUTO_TEST_CASE(a_redirect_bounds_how_long_its_answer_is_kept) {
  int status = 302;
  serve = [&](const http::request& asked) {
    if (asked.url == url) return http::response{status, {{"Location", "/other"}}};
    return http::response{.body = std::to_string(++answers)};
  };
  BOOST_TEST(get() == "1");
  status = 301;
  BOOST_TEST(get() == "2");
  BOOST_TEST(get() == "2");
}

BOOST_AUTO_TEST_CASE(a_refresh_in_the_background_outlives_its_request) {
  web = with({.ttl = 100s, .refresh_after = 10s, .refresh_in_background = true});
  answer_with({});
  latency = 1s;
  BOOST_TEST(get() == "1");
  clock.advance(10s);
  BOOST_TEST(get() == "1");
  clock.advance(1s);
  BOOST_TEST(get() == "2");
}

BOOST_AUTO_TEST_CASE(a_response_survives_an_async_store_and_damaged_bytes_are_a_miss) {
  serve = [&](const http::request& asked) {
    if (asked.url == url) return http::response{301, {{"Location", "/other"}}};
    return http::response{203, {{"Vary", "1:2"}, {"B", ""}}, std::string("a\0:\n", 4)};
  };
  const http::response whole = *web.get(url);
  const std::string bytes = to_stored_bytes(whole);
  BOOST_CHECK(from_stored_bytes<http::response>(bytes) == whole);
  BOOST_TEST(to_stored_bytes(*from_stored_bytes<http::response>(bytes)) == bytes);
  const std::size_t without_its_time = bytes.size() - std::string("1:0").size();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    const bool is_same = from_stored_bytes<http::response>(bytes.substr(0, size)) == whole;
    BOOST_TEST(is_same == (size == without_its_time), size);
  }
}

BOOST_AUTO_TEST_CASE(every_header_keeps_answers_apart_unless_it_is_known_to_be_harmless) {
  http::client_options given = faked();
  given.neutral_headers = {" x-theme "};
  web = {given, cache_options{.ttl = 1h}, clock.env()};
  answer_with({});
  BOOST_TEST(together({{"GET", url, {{"Private-Token", "ann"}}},
                       {"GET", url, {{"Private-Token", "bob"}}},
                       {"GET", url, {{"X-User-Id", "ann"}, {"A", "1"}}},
                       {"GET", url, {{"a", "1"}, {"x-user-id", "ann"}}},
                       {"GET", url, {{"Accept", "*/*"}, {"User-Agent", "a"}, {"X-Theme", "dark"}}},
                       {"GET", url, {{"traceparent", "1"}}}}) == "123344");
}

BOOST_AUTO_TEST_CASE(a_hit_has_no_fields_of_anothers_connection_or_session) {
  answer_with({{"Connection", "X-Hop"},
               {"X-Hop", "1"},
               {"Keep-Alive", "timeout=5"},
               {"Cache-Control", "public"},
               {"Set-Cookie", "ann"}});
  BOOST_TEST(web.get(url)->headers["Set-Cookie"] == "ann");
  BOOST_CHECK(web.get(url)->headers == (http::headers{{"Cache-Control", "public"}, {"Age", "0"}}));
}

BOOST_AUTO_TEST_CASE(an_older_answer_never_follows_a_newer_one) {
  answer_with({});
  for (const char* rule : {"no-cache", "max-age=0", "no-cache, no-store", "no-store"}) {
    const int before = std::stoi(get());
    BOOST_TEST(std::stoi(get({{"Cache-Control", rule}})) == before + 1);
    BOOST_TEST(std::stoi(get()) > before, rule);
  }
  const int before = std::stoi(get());
  BOOST_TEST(std::stoi(get({{"If-None-Match", "other"}})) == before + 1);
  BOOST_TEST(std::stoi(get()) > before);

  web.clear();
  serve = [](const http::request& asked) {
    return http::response{.body = asked.headers.empty() ? "old" : "new"};
  };
  latency = 10s;
  start(web, {.url = url});
  latency = 1s;
  BOOST_TEST(get({{"Pragma", "no-cache"}}) == "new");
  clock.run();
  BOOST_TEST(get() == "new");
}

BOOST_AUTO_TEST_CASE(an_older_variant_never_follows_a_newer_one) {
  answer_with({{"Vary", "Accept-Language"}});
  const auto in = [&](const char* language, const char* rule = "") {
    return get({{"Accept-Language", language}, {"Cache-Control", rule}});
  };
  BOOST_TEST(in("en") == "1");
  BOOST_TEST(in("de") == "2");
  BOOST_TEST(in("de", "no-cache") == "3");
  BOOST_TEST(in("de") == "3");
  BOOST_TEST(in("en", "no-cache") == "4");
  BOOST_TEST(in("de") == "5");
  BOOST_TEST(web.send({"PUT", url}).ok());
  BOOST_TEST(in("de") == "7");
  BOOST_TEST(in("en") == "8");
}

BOOST_AUTO_TEST_CASE(a_304_about_another_version_renews_nothing) {
  std::string version = "\"a\"";
  serve = [&](const http::request& asked) {
    const bool is_conditional = asked.headers.contains("If-None-Match");
    return http::response{
        is_conditional ? 304 : 200,
        {{"ETag", (is_conditional ? "" : "W/") + version}, {"Cache-Control", "no-cache"}},
        is_conditional ? "" : version};
  };
  BOOST_TEST(get() == version);
  BOOST_TEST(get() == version);
  BOOST_TEST(seen.size() == 2U);
  version = "\"b\"";
  BOOST_TEST(get() == version);
}

BOOST_AUTO_TEST_CASE(a_change_reaches_each_url_that_it_names_and_each_redirect_to_those) {
  std::function<outcome(const http::request&)> write;
  serve = [&](const http::request& asked) -> outcome {
    if (asked.method != "GET") return write(asked);
    if (asked.url.ends_with("/gone")) return http::response{404};
    if (asked.url.ends_with("/alias")) return http::response{301, {{"Location", url}}};
    return http::response{.body = std::to_string(++answers)};
  };
  const auto is_outdated_by = [&](const std::string& target, const outcome& first) {
    const std::string before = get();
    const std::string by_alias = body_of(web.get("http://a.test/alias"));
    write = [&](const http::request& asked) {
      return asked.url == target ? first : http::response{};
    };
    static_cast<void>(web.send({"POST", target}));
    const bool is_new = get() != before;
    BOOST_TEST((body_of(web.get("http://a.test/alias")) != by_alias) == is_new);
    return is_new;
  };
  const std::string other = "http://a.test/other";
  BOOST_TEST(is_outdated_by(other, http::response{201, {{"Location", "page"}}}));
  BOOST_TEST(is_outdated_by(other, http::response{200, {{"Content-Location", url}}}));
  BOOST_TEST(is_outdated_by(other, http::response{307, {{"Location", url}}}));
  BOOST_TEST(is_outdated_by(url, http::response{303, {{"Location", "/gone"}}}));
  BOOST_TEST(is_outdated_by(url, fail(http::errc::broken_transfer)));
  BOOST_TEST(!is_outdated_by(url, fail(http::errc::connect_failed)));
  BOOST_TEST(!is_outdated_by(url, http::response{403}));
  BOOST_TEST(!is_outdated_by("http://b.test/", http::response{201, {{"Location", url}}}));
}

BOOST_AUTO_TEST_CASE(with_dedupe_alone_a_get_joins_no_run_from_before_a_change) {
  std::string value;
  const auto server = [&](const http::request& asked) -> task<http::response> {
    if (asked.url.ends_with("/alias")) co_return http::response{301, {{"Location", url}}};
    if (asked.method == "PUT") value = asked.body;
    const http::response read{.body = value};
    if (asked.method == "GET") co_await sleep_for(1s);
    co_return read;
  };
  const http::basic_client<dedupe> sharing{http::client_options{.transport = server}, clock.env()};
  for (const std::string& path : {url, std::string("http://a.test/alias")}) {
    value = "old";
    const http::request anns{"GET", path, {{"Cookie", "ann"}}};
    const sender& early = start(sharing, anns);
    BOOST_TEST(sharing.send({"PUT", url, {}, "new"}).ok());
    const sender& late = start(sharing, anns);
    clock.run();
    BOOST_TEST(body_of(early.got.value()) == "old");
    BOOST_TEST(body_of(late.got.value()) == "new");
  }
}

BOOST_AUTO_TEST_CASE(a_refresh_outdates_what_lies_at_the_other_end_of_a_redirect) {
  const std::string alias = "http://a.test/alias";
  serve = [&](const http::request& asked) {
    if (asked.url == alias) return http::response{301, {{"Location", url}}};
    return http::response{.body = std::to_string(++answers)};
  };
  const http::headers anew{{"Cache-Control", "no-cache"}};
  BOOST_TEST(body_of(web.get(alias)) == "1");
  BOOST_TEST(get(anew) == "2");
  BOOST_TEST(body_of(web.get(alias)) == "3");
  BOOST_TEST(get() == "2");
  BOOST_TEST(body_of(web.send({"GET", alias, anew})) == "4");
  BOOST_TEST(get() == "5");
}

BOOST_AUTO_TEST_SUITE_END()
