// One pipeline that limits by tenant, caches by URL and breaks by host, and is changed as it runs.
#include <holdfast/holdfast.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

struct tenant {
  std::string name;
};

struct request_id {
  int number;
};

std::string fetch(const call_info& call) { return "the page " + std::string(call.key()); }
std::string host_of(std::string_view url) { return std::string(url.substr(0, url.find('/'))); }

}  // namespace

int main() {
  prometheus_metrics metrics;
  const event_observer log = [count = metrics.observer("web")](const any_event& event) {
    count(event);
    if (event.as<rejection_event>() == nullptr) return;
    std::cout << "# request " << event.get<request_id>()->number << ": " << event.kind() << '\n';
  };

  const auto by_tenant = [](const call_info& call) { return call.get<tenant>()->name; };
  const pipeline<observe, cache<LruStore>, retry<>, circuit_breaker, rate_limit> api{
      observe_options{log}, cache_options{.ttl = 60s}, retry_options{.attempts = 1},
      circuit_breaker_options{.partition = host_of},
      rate_limit_options{.calls = 1, .per = 1h, .partition_by = by_tenant}};
  metrics.track("web", api, {.max_partitions = 100});

  const auto serve = [&](int id, const std::string& name, const std::string& url) {
    const call_options options{.within = 30s, .values = {request_id{id}, tenant{name}}};
    const result<std::string> page = api.run(url, fetch, options);
    if (page) std::cout << "# request " << id << ": " << *page << '\n';
  };
  serve(1, "acme", "a.example/1");
  serve(2, "acme", "a.example/2");
  serve(3, "zenith", "a.example/2");

  api.update(retry_options{.attempts = 2}, rate_limit_options{.calls = 2, .per = 1h});
  serve(4, "acme", "b.example/1");

  std::cout << metrics.render();
  return 0;
}
