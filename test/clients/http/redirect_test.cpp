#include "http_rig.hpp"

namespace {

script_line moved(int status, const std::string& to) {
  return answer(status, "moved", "Location: " + to + "\r\n");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(http_redirects)

BOOST_AUTO_TEST_CASE(they_are_followed_up_to_a_bound) {
  scripted_server server({moved(301, "../c?d"), moved(307, "/e f"), answer(200, "here")});
  const outcome got = patient().get(server.url("/a/b/"));
  BOOST_TEST(body_of(got) == "here");
  BOOST_TEST(got->redirected_to() == server.url("/e%20f"));
  BOOST_TEST(server.seen().at(1).url == "/a/c?d");

  server.follow({moved(302, "/again")});
  BOOST_TEST(failed_with(patient().get(server.url()), http::errc::too_many_redirects));
  BOOST_TEST(server.count() == 11U);
  BOOST_TEST(patient({.max_redirects = 0}).get(server.url())->status == 302);

  for (const char* other_scheme : {"file:///absent", "ftp://127.0.0.1/"}) {
    server.follow({moved(302, other_scheme)});
    BOOST_TEST(says(patient().get(server.url()), "redirected to an invalid URL"));
    BOOST_TEST(server.count() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(credentials_stay_within_their_origin) {
  const scripted_server other;
  scripted_server first;
  const http::client web = patient({.credential_headers = {"X-Session"}});
  const http::headers fields{{"authorization", "a"},
                             {"Cookie", "c"},
                             {"X-Api-Key", "k"},
                             {"x-session", "s"},
                             {"Accept", "text/plain"}};
  const auto carried = [&](const http::request& asked) {
    return std::ranges::count_if(
        fields, [&](const auto& each) { return asked.headers[each.first] == each.second; });
  };
  for (const std::string& away : {other.url(), "//" + other.address()}) {
    first.follow({moved(302, first.url("/b")), moved(302, away)});
    BOOST_TEST(web.send({"GET", first.url(), fields}).ok());
    BOOST_TEST(carried(first.last()) == 5);
    BOOST_TEST(carried(other.last()) == 1);

    first.follow({moved(302, first.url("/b")), moved(302, away)});
    BOOST_TEST(web.get("http://ann:secret@" + first.address()).ok());
    BOOST_TEST(first.last().headers.contains("Authorization"));
    BOOST_TEST(!other.last().headers.contains("Authorization"));
  }
}

BOOST_AUTO_TEST_CASE(only_307_and_308_keep_a_post_and_nothing_after_one_repeats_it) {
  scripted_server server;
  const http::request order{"POST", server.url(), {{"Content-Type", "text/plain"}}, "pay"};
  for (const int status : {301, 302, 303, 307, 308}) {
    server.follow({moved(status, "/next"), answer(503)});
    BOOST_TEST(status_of(patient().send(order)) == 503);
    BOOST_TEST(server.count() == 2U);
    BOOST_TEST(server.last().method + server.last().body == (status < 307 ? "GET" : "POSTpay"));
  }
  server.follow({moved(303, "http://127.0.0.1:" + std::to_string(free_port()))});
  BOOST_TEST(failed_with(patient().send(order), http::errc::connect_failed));
  BOOST_TEST(server.count() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
