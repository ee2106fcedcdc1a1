// open, events and pages, on virtual time.
#include "api_rig.hpp"

namespace {

struct event_rig : streaming_rig {
  /// One body for each connection, and then a 204.
  void send_events(std::vector<std::pair<std::string, ending>> bodies) {
    seen.clear();
    sent_at.clear();
    serve = [this, bodies](const http::request&) -> opened {
      if (seen.size() > bodies.size()) return http::open_response{204};
      const auto& [bytes, how] = bodies[seen.size() - 1];
      return http::open_response{
          200, {{"Content-Type", "Text/Event-Stream; charset=utf-8"}}, trickle({bytes}, how)};
    };
  }

  void send_pages(const std::map<std::string, std::string>& links) {
    serve = [links](const http::request& asked) {
      return http::open_response{200, {{"Link", links.at(asked.url)}}, trickle({asked.url})};
    };
  }

  const http::client api{faked(), clock.env()};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(http_streams, event_rig)

BOOST_AUTO_TEST_CASE(retries_cover_the_head_and_no_timeout_but_idleness_the_body) {
  serve = [this](const http::request&) {
    const bool is_first = seen.size() == 1;
    return http::open_response{
        is_first ? 503 : 200,
        {},
        is_first ? trickle({"busy"}) : trickle({"a", "", "b"}, ending::hangs, 25s)};
  };
  opened reply = api.open({.url = "/"});
  BOOST_TEST((reply->status == 200 && reply.attempts() == 2));
  const time_point began = clock.now();
  const drained got = drain_all(std::move(reply->body));
  BOOST_TEST((got.items == std::vector<std::string>{"a", "b"} && got.ended_with(errc::timeout)));
  BOOST_TEST(got.error.value().message() ==
             "GET http://api/: no byte has moved for 60s, which is the idle_timeout");
  BOOST_TEST((clock.now() - began == 135s));
}

BOOST_AUTO_TEST_CASE(a_failure_has_its_body_and_send_takes_a_stream_whole) {
  serve = [](const http::request& asked) {
    return http::open_response{asked.url.ends_with("gone") ? 404 : 200, {}, trickle({"a", "b"})};
  };
  BOOST_TEST(api.open({.url = "/gone"}).error().as<http::response>()->body == "ab");
  BOOST_TEST(body_of(api.get("/")) == "ab");
}

BOOST_AUTO_TEST_CASE(the_callers_deadline_and_stop_hold_to_the_end_but_a_slow_reader_is_not_idle) {
  serve = [](const http::request&) {
    return http::open_response{.body = trickle({"a", "b", "c"}, ending::in_order, 2s)};
  };
  const drained late = drain_all(api.open({.url = "/"}, call_options{.within = 5s}).value().body);
  BOOST_TEST(
      (text_of(late) == "ab" && late.ended_with(errc::total_timeout) && clock.elapsed() == 5s));

  const std::stop_source stop;
  opened stopped = api.open({.url = "/"}, stop.get_token());
  BOOST_TEST(stopped->body.wait_next().value() == "a");
  clock.advance(1h);
  BOOST_TEST(stopped->body.wait_next().value() == "b");
  stop.request_stop();
  BOOST_TEST(drain_all(std::move(stopped->body)).ended_with(errc::cancelled));
}

BOOST_AUTO_TEST_CASE(the_permit_is_kept_until_the_body_ends_or_is_dropped_or_stopped) {
  serve = [](const http::request&) { return http::open_response{.body = trickle({"a"})}; };
  const http::client one = api.with(bulkhead_options{.max_concurrent = 1});
  const auto is_free = [&] { return one.get<bulkhead>().available("http://api") == 1; };
  opened reply = one.open({.url = "/"});
  BOOST_TEST((reply->body.wait_next() && !is_free() && !reply->body.wait_next() && is_free()));
  reply = one.open({.url = "/"});
  BOOST_TEST((one.get("/").error().code() == errc::bulkhead_full));
  reply->body = {};
  BOOST_TEST(is_free());
  const std::stop_source stop;
  reply = one.open({.url = "/"}, stop.get_token());
  stop.request_stop();
  BOOST_TEST(is_free());
  reply = one.open({.url = "/"}, call_options{.within = 1s});
  clock.advance(1s);
  BOOST_TEST((is_free() && drain_all(std::move(reply->body)).ended_with(errc::total_timeout)));
}

BOOST_AUTO_TEST_CASE(a_break_counts_against_the_origin_and_a_callers_own_end_does_not) {
  int changes = 0;
  const auto count = [&](const any_event& each) {
    changes += int{each.as<state_change_event>() != nullptr};
  };
  const http::client strict = api.with(circuit_breaker_options{.failure_ratio = 1, .min_calls = 3},
                                       observe_options{.observer = count});
  serve = [](const http::request&) {
    return http::open_response{.body = trickle({"a"}, ending::hangs)};
  };
  for (int call = 0; call < 4; ++call)
    BOOST_TEST(drain_all(strict.open({.url = "/"}, call_options{.within = 1s}).value().body)
                   .error.has_value());
  clock.advance(1h);
  serve = [](const http::request&) {
    return http::open_response{.body = trickle({"a"}, ending::breaks)};
  };
  for (int call = 0; call < 3; ++call)
    BOOST_TEST(
        drain_all(strict.open({.url = "/"}).value().body).ended_with(http::errc::broken_transfer));
  BOOST_TEST((strict.get("/").error().code() == errc::circuit_open && changes == 1));
}

BOOST_AUTO_TEST_CASE(a_replica_whose_streams_break_is_ejected) {
  serve = [](const http::request& asked) {
    return http::open_response{
        .body = trickle({"a"}, asked.url == "http://bad/" ? ending::breaks : ending::in_order)};
  };
  const http::basic_client<balance> fleet{
      faked(), balance_options{.replicas = {"bad", "good"}, .eject_after = 3}, clock.env()};
  int breaks = 0;
  for (int call = 0; call < 60; ++call)
    breaks += int{drain_all(fleet.open({.url = "/"}).value().body).error.has_value()};
  BOOST_TEST(breaks == 3);
}

BOOST_AUTO_TEST_CASE(streams_pass_the_cache_by) {
  serve = [this](const http::request&) {
    return http::open_response{.body = trickle({std::to_string(seen.size())})};
  };
  const caching_client web{faked(), cache_options{.ttl = 1h}, clock.env()};
  BOOST_TEST(body_of(web.get("/")) == "1");
  BOOST_TEST(text_of(drain_all(web.open({.url = "/"}).value().body)) == "2");
  BOOST_TEST(body_of(web.get("/")) == "1");
  BOOST_TEST((web.open(http::post("/")).ok() && body_of(web.get("/")) == "4"));
}

BOOST_AUTO_TEST_CASE(events_are_the_same_however_their_bytes_are_split) {
  const std::string bytes = std::string("\xEF\xBB\xBF") +
                            "data:one\r\ndata:  two\r\n\r\n: note\n"
                            "event: tick\rid: 7\rdata\r\r"
                            "id: a" +
                            '\0' +
                            "b\ndata : no\nevent: lost\n\ndata: é\n\nid\ndata:\ndata:\n\ndata: cut";
  const std::vector<http::event> wanted{{"message", "one\n two", ""},
                                        {"tick", "", "7"},
                                        {"message", "é", "7"},
                                        {"message", "\n", ""}};
  for (std::size_t size = 1; size <= bytes.size(); ++size) {
    std::vector<std::string> pieces;
    for (std::size_t at = 0; at < bytes.size(); at += size)
      pieces.push_back(bytes.substr(at, size));
    serve = [&](const http::request&) { return http::open_response{.body = trickle(pieces)}; };
    const drained got = drain_all(api.events(http::post("/")));
    BOOST_REQUIRE((got.items == wanted && !got.error));
  }
}

BOOST_AUTO_TEST_CASE(a_get_reconnects_with_the_last_whole_events_id_until_a_204) {
  send_events({{"id: 1\ndata: a\n\nid: 2\ndata: cut", ending::breaks},
               {"retry: 500\nretry: x\ndata: b\n\n", ending::hangs},
               {"id: 3\n\ndata: c\n\n", ending::in_order}});
  const drained got = drain_all(api.events({.url = "/"}));
  BOOST_TEST(
      (got.items == std::vector<http::event>{
                        {"message", "a", "1"}, {"message", "b", "1"}, {"message", "c", "3"}}));
  BOOST_TEST((!got.error && sent_at == std::vector<double>{0, 3000, 63'500, 64'000}));
  BOOST_TEST((!seen[0].headers.contains("Last-Event-ID") &&
              seen[0].headers["Accept"] == "text/event-stream"));
  BOOST_TEST((seen[2].headers["Last-Event-ID"] == "1" && seen[3].headers["Last-Event-ID"] == "3"));
}

BOOST_AUTO_TEST_CASE(a_get_outlasts_an_outage_gently_and_ends_at_a_refusal) {
  serve = [this](const http::request&) -> opened {
    if (seen.size() > 1 && clock.elapsed() < 10min) return fail(http::errc::connect_failed);
    if (clock.elapsed() > 11min) return http::open_response{403};
    return http::open_response{.body = trickle({seen.size() == 1 ? "retry: 0\ndata: a\n\n" : ""})};
  };
  const drained got = drain_all(api.events({.url = "/"}));
  BOOST_TEST((got.items.size() == 1U && got.ended_with(http::status_code(403))));
  BOOST_TEST(seen.size() < 120U);
}

BOOST_AUTO_TEST_CASE(events_end_with_what_cannot_be_mended) {
  send_events({{"data: a\n\n", ending::breaks}});
  const drained posted = drain_all(api.events(http::post("/")));
  BOOST_TEST((posted.items.size() == 1U && posted.ended_with(http::errc::broken_transfer) &&
              seen.size() == 1U));

  http::client_options small = faked();
  small.max_event_size = 100;
  const std::string most = "data: " + std::string(100, 'x');
  for (const std::string& bytes :
       {most + "x\n\n", most + "\ndata\n\n", ": " + std::string(200, 'x')}) {
    send_events({{(most + "\n\n").append(bytes), ending::hangs}});
    const drained got = drain_all(http::client(small, clock.env()).events({.url = "/"}));
    BOOST_TEST((got.items.size() == 1U && got.ended_with(http::errc::too_large)));
  }
  send_events({{"data: a\n\n", ending::in_order}});
  BOOST_TEST(drain_all(api.events({.url = "/"}, {.within = 1s})).ended_with(errc::total_timeout));
  serve = [](const http::request&) {
    return http::open_response{200, {{"Content-Type", "text/html"}}};
  };
  BOOST_TEST(drain_all(api.events({.url = "/"})).ended_with(http::errc::unexpected_body));
}

BOOST_AUTO_TEST_CASE(pages_follow_the_next_link_whatever_else_the_field_holds) {
  send_pages(
      {{"http://api/a?n=1",
        R"(</z>; rel="prev"; title="x\", </y>; rel=next", <b?ids=1,2;3>; REL="last Next")"},
       {"http://api/b?ids=1,2;3", R"(</x>; rel=next; anchor="#other", <http://api/c>;rel=next)"},
       {"http://api/c", R"(</x>; rel="next-archive"; rel=next)"}});
  stream<http::response> all = api.pages({.url = "/a", .query = {{"n", "1"}}});
  BOOST_TEST(
      (seen.empty() && all.wait_next().value().body == "http://api/a?n=1" && seen.size() == 1U));
  const drained rest = drain_all(std::move(all));
  BOOST_TEST((rest.items.size() == 2U && rest.items.at(1).body == "http://api/c" && !rest.error));
}

BOOST_AUTO_TEST_CASE(pages_refuse_a_loop_and_take_no_credentials_to_another_origin) {
  send_pages({{"http://api/a", "<//other/b>; rel=next"},
              {"http://other/b", "<http://api/c>; rel=next"},
              {"http://api/c", "</a#top>; rel=next"}});
  http::client_options given = faked();
  given.base_url.clear();
  given.auth = http::bearer("t");
  given.headers = {{"X-Key", "k"}};
  const drained got = drain_all(http::client(given).pages(
      {.url = "http://api/a", .headers = {{"Cookie", "c"}, {"Accept", "x"}}}));
  BOOST_TEST((got.items.size() == 3U && got.ended_with(http::errc::too_many_redirects)));
  BOOST_TEST(seen.at(0).headers.size() == 4U);
  BOOST_TEST((seen.at(1).headers == http::headers{{"Accept", "x"}} &&
              seen.at(2).headers == seen[1].headers));
}

BOOST_AUTO_TEST_CASE(pages_keep_the_base_urls_query_and_their_way_through_a_replica) {
  send_pages({{"http://r/v2/a?key=k", "</v2/b>; rel=next"},
              {"http://r/v2/b?key=k", "<http://r/v2/c?key=k>; rel=next"},
              {"http://r/v2/c?key=k", "<http://api/d>; rel=next"},
              {"http://r/v2/d?key=k", "<http://other/e>; rel=next"},
              {"http://api/a", "<>; rel=next"}});
  BOOST_TEST(drain_all(api.pages({.url = "/a"})).ended_with(http::errc::too_many_redirects));
  http::client_options given = faked();
  given.base_url = "http://api?key=k";
  given.auth = http::bearer("t");
  const http::basic_client<balance> fleet{given, balance_options{.replicas = {"http://r/v2"}}};
  const drained got = drain_all(fleet.pages({.url = "/a"}));
  BOOST_TEST((got.items.size() == 4U && got.ended_with(http::errc::invalid_url)));
  BOOST_TEST(seen.back().headers["Authorization"] == "Bearer t");
}

BOOST_AUTO_TEST_SUITE_END()
