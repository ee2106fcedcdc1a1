// Requests a second of http::client, with its default policies, beside bare libcurl on one nginx.
#include "bare_libcurl.hpp"
#include "turns.hpp"

namespace {

void compare(const nginx& server, bool is_secure, bool is_blocking, int in_flight) {
  const std::string url = is_secure ? server.tls_url("/users/42") : server.url("/users/42");
  bare_libcurl bare(url, server.certificate, in_flight, true);
  bare_libcurl plain(url, server.certificate, in_flight, false);
  const http::client web{http::client_options{.ca_file = server.certificate, .proxy = ""}};
  asio::io_context io;
  const load by_hand = [&](int count) { bare.get(count); };
  const load by_new_handles = [&](int count) { plain.get(count); };
  const load by_us = by_client(web, io, url, is_blocking, in_flight);

  std::vector<double> theirs;
  std::vector<double> ours;
  std::vector<double> ratios;
  std::vector<double> plain_ratios;
  for (const load& warm_up : {by_hand, by_us, by_new_handles}) warm_up(requests_a_turn);
  for (int turn = 0; turn < turns; ++turn) {
    theirs.push_back(rate_of(by_hand));
    ours.push_back(rate_of(by_us));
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
