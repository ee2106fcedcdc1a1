// The tutorial's client, step by step, on a scripted service and a simulated clock.
#include <holdfast/holdfast.hpp>
#include <holdfast/http_client.hpp>
#include <holdfast/settings.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

enum class mood { fine, hangs, fails_once, down };

void show(const result<http::response>& r) {
  if (r) {
    std::cout << r->body << ", after " << r.attempts() << " attempts, " << r.source() << '\n';
  } else {
    std::cout << r.error().message() << '\n';
  }
}

}  // namespace

int main() {
  const std::string url = "https://users.example/42";
  mood service = mood::hangs;

  testing::virtual_time clock;
  const auto pretend = [&](const http::request&) -> task<http::response> {
    if (service == mood::hangs) co_await sleep_for(1h);
    const bool fails = service == mood::down || service == mood::fails_once;
    if (service == mood::fails_once) service = mood::fine;
    co_return http::response{.status = fails ? 503 : 200, .body = "Ada"};
  };
  const http::client_options network{.transport = pretend};
  const environment env = clock.env();

  {
    const http::basic_client<timeout> users{timeout_options{.after = 2s}, network, env};
    show(users.get(url));
  }
  service = mood::fails_once;
  {
    const http::basic_client<total_timeout, retry<>, timeout> users{
        total_timeout_options{.after = 5s}, retry_options{.attempts = 3, .delay = 100ms},
        timeout_options{.after = 2s}, network, env};
    show(users.get(url));
  }

  using user_client = http::basic_client<observe, total_timeout, cache<LruStore>, retry<>,
                                         circuit_breaker, bulkhead, timeout>;

  service = mood::down;
  {
    const user_client users{cache_options{.ttl = 1min, .stale_if_error = 1h}, network, env};

    for (int n = 0; n < 20; ++n) static_cast<void>(users.get(url));
    show(users.get(url));

    service = mood::fine;
    clock.advance(1min);
    show(users.get(url));
    show(users.get(url));

    service = mood::down;
    clock.advance(5min);
    show(users.get(url));
  }

  service = mood::fine;
  const settings config = settings::parse("[users]\ntimeout.after = '2s'\ncache.ttl = '1 min'");

  prometheus_metrics metrics;
  const user_client users{config["users"], observe_options{metrics.observer("users")}, network,
                          env};
  metrics.track("users", users);

  const auto serve = [&]() -> asio::awaitable<void> {
    const call_options hurry{.within = 500ms};
    const result<http::response> r = co_await users.async_get(url, hurry);

    show(r);
  };
  asio::co_spawn(clock.get_executor(), serve(), [](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
  });
  clock.run();
  std::cout << metrics.render();
  return 0;
}
