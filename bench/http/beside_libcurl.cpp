// Requests a second of http::client, with its default policies, beside bare libcurl on one nginx.
// They take many short turns, so that a change in the machine's load meets all.
#include <holdfast/http_client.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <cstdio>

#include "bare_libcurl.hpp"
#include "clients/http/nginx.hpp"

using namespace holdfast;

namespace {

constexpr int turns = 31;
constexpr int requests_a_turn = 1000;

using load = std::function<void(int count)>;

double rate_of(const load& get) {
  const auto start = std::chrono::steady_clock::now();
  get(requests_a_turn);
  return requests_a_turn /
         std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double quantile(std::vector<double> values, double part) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(part * static_cast<double>(values.size() - 1))];
}

asio::awaitable<void> keep_getting(const http::client& web, const std::string& url, int& left) {
  while (left-- > 0) {
    const result<http::response> got = co_await web.async_get(url);
    if (!got) got.error().raise();
  }
}

void compare(const nginx& server, bool is_secure, bool is_blocking, int in_flight) {
  const std::string url = is_secure ? server.tls_url("/users/42") : server.url("/users/42");
  bare_libcurl bare(url, server.certificate, in_flight, true);
  bare_libcurl plain(url, server.certificate, in_flight, false);
  const http::client web{http::client_options{.ca_file = server.certificate, .proxy = ""}};
  asio::io_context io;
  const load by_hand = [&](int count) { bare.get(count); };
  const load by_new_handles = [&](int count) { plain.get(count); };
  const load by_client = [&](int count) {
    while (is_blocking && count-- > 0) static_cast<void>(web.get(url).value());
    for (int lane = 0; !is_blocking && lane < in_flight; ++lane) {
      asio::co_spawn(io, keep_getting(web, url, count), [](const std::exception_ptr& thrown) {
        if (thrown) std::rethrow_exception(thrown);
      });
    }
    io.restart();
    io.run();
  };

  std::vector<double> theirs;
  std::vector<double> ours;
  std::vector<double> ratios;
  std::vector<double> plain_ratios;
  for (const load& warm_up : {by_hand, by_client, by_new_handles}) warm_up(requests_a_turn);
  for (int turn = 0; turn < turns; ++turn) {
    theirs.push_back(rate_of(by_hand));
    ours.push_back(rate_of(by_client));
    ratios.push_back(ours.back() / theirs.back());
    plain_ratios.push_back(ours.back() / rate_of(by_new_handles));
  }
  std::printf("| %s | %s | %d | %.0f | %.0f | %.2f | %.2f to %.2f | %.2f |\n",
              is_secure ? "HTTP/2, TLS" : "HTTP/1.1", is_blocking ? "blocking" : "awaited",
              in_flight, quantile(theirs, 0.5), quantile(ours, 0.5), quantile(ratios, 0.5),
              quantile(ratios, 0.25), quantile(ratios, 0.75), quantile(plain_ratios, 0.5));
  std::fflush(stdout);
}

}  // namespace

int main() {
  const nginx server("location / { return 200 '" + std::string(1000, 'x') + "'; }");
  std::printf(
      "Requests a second, as medians of %d turns.\n\n"
      "| Protocol | Call | In flight | Bare libcurl | http::client | Ratio | Its quartiles | Ratio "
      "to libcurl with a new handle for each request |\n"
      "|---|---|---|---|---|---|---|---|\n",
      turns);
  for (const bool is_secure : {false, true}) {
    compare(server, is_secure, true, 1);
    compare(server, is_secure, false, 1);
    compare(server, is_secure, false, 100);
  }
}
