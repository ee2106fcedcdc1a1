// Requests a second of http::client, with its default policies, beside cpr on the same libcurl.
#include <cpr/cpr.h>

#include "turns.hpp"

namespace {

void check(const cpr::Response& answer) {
  if (answer.status_code != 200) throw std::runtime_error("cpr failed: " + answer.error.message);
}

void row(const char* protocol, const char* form, const load& by_cpr, const load& by_us, int count) {
  std::vector<double> theirs;
  std::vector<double> ours;
  std::vector<double> ratios;
  by_cpr(count);
  by_us(requests_a_turn);
  for (int turn = 0; turn < turns; ++turn) {
    theirs.push_back(rate_of(by_cpr, count));
    ours.push_back(rate_of(by_us));
    ratios.push_back(ours.back() / theirs.back());
  }
  std::printf("| %s | %s | %.0f | %.0f | %.2f |\n", protocol, form, quantile(theirs, 0.5),
              quantile(ours, 0.5), quantile(ratios, 0.5));
  std::fflush(stdout);
}

void compare(const nginx& server, bool is_secure) {
  const std::string url = is_secure ? server.tls_url("/users/42") : server.url("/users/42");
  const cpr::Url where{url};
  const cpr::SslOptions trust = cpr::Ssl(cpr::ssl::CaInfo{std::string(server.certificate)});
  cpr::Session session;
  session.SetUrl(where);
  session.SetSslOptions(trust);
  const load by_get = [&](int count) {
    while (count-- > 0) check(cpr::Get(where, trust));
  };
  const load by_session = [&](int count) {
    while (count-- > 0) check(session.Get());
  };
  const load by_futures = [&](int count) {
    std::vector<cpr::AsyncResponse> all;
    while (count-- > 0) all.push_back(cpr::GetAsync(where, trust));
    for (cpr::AsyncResponse& each : all) check(each.get());
  };

  const http::client web{http::client_options{.ca_file = server.certificate, .proxy = ""}};
  asio::io_context io;
  const char* const protocol = is_secure ? "HTTP/2, TLS" : "HTTP/1.1";
  row(protocol, "`cpr::Get`", by_get, by_client(web, io, url, true, 1), 100);
  row(protocol, "One `cpr::Session`", by_session, by_client(web, io, url, true, 1),
      requests_a_turn);
  row(protocol, "100 of `cpr::GetAsync`", by_futures, by_client(web, io, url, false, 100), 100);
}

}  // namespace

int main() {
  setenv("no_proxy", "127.0.0.1", 1);
  const nginx server("location / { return 200 '" + std::string(1000, 'x') + "'; }");
  std::printf(
      "\nWith %s.\n\n| Protocol | cpr's form | cpr | http::client | Ratio "
      "|\n|---|---|---|---|---|\n",
      curl_version_info(CURLVERSION_NOW)->version);
  for (const bool is_secure : {false, true}) compare(server, is_secure);
}
