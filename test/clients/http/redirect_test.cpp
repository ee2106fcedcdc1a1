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
  const http::client web = patient({.neutral_headers = {"X-Theme"}});
  const http::headers fields{{"authorization", "a"}, {"Cookie", "c"},      {"Private-Token", "k"},
                             {"x-user-id", "s"},     {"Accept", "text/*"}, {"x-theme", "dark"},
                             {"Range", "bytes=0-"}};
  const auto carried = [&](const http::request& asked) {
    return std::ranges::count_if(
        fields, [&](const auto& each) { return asked.headers[each.first] == each.second; });
  };
  for (const std::string& away : {other.url(), "//" + other.address()}) {
    first.follow({moved(302, first.url("/b")), moved(302, away)});
    BOOST_TEST(web.send({"GET", first.url(), fields}).ok());
    BOOST_TEST(carried(first.last()) == 7);
    BOOST_TEST(carried(other.last()) == 3);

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
  for (const std::string& nowhere :
       {"http://127.0.0.1:" + std::to_string(free_port()), std::string("ftp://127.0.0.1")}) {
    server.follow({moved(303, nowhere)});
    BOOST_TEST(failed_with(patient().send(order), http::errc::broken_transfer));
    BOOST_TEST(server.count() == 1U);
  }
  server.follow({moved(307, "/b"), moved(308, "/")});
  BOOST_TEST(failed_with(patient().send(order), http::errc::too_many_redirects));
  BOOST_TEST(server.count() == 2U);
}

BOOST_AUTO_TEST_CASE(a_301_or_302_never_repeats_a_patch) {
  scripted_server server;
  for (const int status : {301, 302}) {
    for (const char* method : {"PATCH", "PUT", "CHARGE"}) {
      server.follow({moved(status, "/item"), answer(200, "new")});
      BOOST_TEST(body_of(patient().send({method, server.url("/item"), {}, "+1"})) == "new");
      BOOST_TEST(server.last().method + server.last().body == "GET");
    }
    server.follow({moved(status, "/elsewhere")});
    BOOST_TEST(patient().send({"PATCH", server.url("/item"), {}, "+1"})->status == status);
    BOOST_TEST(server.count() == 1U);

    server.follow({moved(status, "/elsewhere"), answer(200)});
    BOOST_TEST(patient().send({"PUT", server.url("/item"), {}, "1"}).ok());
    BOOST_TEST(server.last().method + server.last().body == "PUT1");
  }
}

BOOST_AUTO_TEST_SUITE_END()
