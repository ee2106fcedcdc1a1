// Fetches a URL with the HTTP client. With none, it calls a server of its own that never answers.
#include <holdfast/http_client.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

int fetch(const std::string& url) {
  const http::client web;  // Timeouts, retries with a budget, and a breaker for each origin.
  const result<http::response> r = web.get(url);

  r ? std::cout << r->body : std::cerr << r.error() << '\n';
  return r ? 0 : 1;
}

int call_a_silent_server() {
  using asio::ip::tcp;
  asio::io_context io;
  tcp::acceptor server(io, {asio::ip::address_v4::loopback(), 0});
  const http::client web{retry_options{.attempts = 2}, timeout_options{.after = 300ms},
                         http::client_options{.proxy = ""}};
  const auto outcome =
      web.get("http://127.0.0.1:" + std::to_string(server.local_endpoint().port()));
  std::cout << outcome.error() << ", " << outcome.attempts() << " attempts\n";

  // A read ends only when the client has closed its side.
  for (int attempt = 0; attempt < outcome.attempts(); ++attempt) {
    tcp::socket peer = server.accept();
    std::string request;
    boost::system::error_code ended;
    asio::read(peer, asio::dynamic_buffer(request), ended);
    std::cout << "the server saw: " << request.substr(0, request.find('\r')) << ", then "
              << ended.message() << '\n';
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return argc > 1 ? fetch(argv[1]) : call_a_silent_server(); }
