#include "http_rig.hpp"
#include "nginx.hpp"
#include "support/forked.hpp"

namespace {

/// It is made before any test uses TLS, so it is destroyed after OpenSSL would have cleaned up.
struct last_words {
  ~last_words() {
    if (say) say();
  }

  std::function<void()> say;
} at_the_very_end;

struct process_rig {
  nginx server{"return 200 $connection;"};
  std::optional<http::client> web = patient({.ca_file = server.certificate});
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(http_processes, process_rig)

BOOST_AUTO_TEST_CASE(a_forked_child_neither_uses_nor_closes_its_parents_connections) {
  for (const std::string& url : {server.url("/"), server.tls_url("/")}) {
    std::optional<asio::io_context> io(std::in_place);
    const auto connections = [&] {
      sender awaited;
      send_on(io->get_executor(), *web, {"POST", url}, awaited);
      io->restart();
      io->run();
      return std::pair(web->send({"POST", url})->body, awaited.got.value()->body);
    };
    const auto parents = connections();
    const auto has_its_own = [&] {
      io->notify_fork(asio::io_context::fork_child);
      const auto own = connections();
      return own.first != parents.first && own.second != parents.second && connections() == own;
    };
    const auto cleans_up = [&] {
      io.reset();
      web.reset();
      return true;
    };
    BOOST_TEST(holds_in_a_child(has_its_own));
    BOOST_TEST(holds_in_a_child(cleans_up));
    BOOST_CHECK(connections() == parents);
  }
}

BOOST_AUTO_TEST_CASE(tls_still_works_while_the_process_exits) {
  const std::string url = server.tls_url("/");
  BOOST_TEST(web->get(url).ok());
  std::fflush(nullptr);
  BOOST_TEST(holds_in_a_child([&]() -> bool {
    at_the_very_end.say = [&] { _exit(web->get(url) ? 0 : 1); };
    std::exit(2);
  }));
}

BOOST_AUTO_TEST_SUITE_END()
