// Every policy around a callback-style SDK, and the metrics that come of it.
#include <holdfast/holdfast.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

struct user {
  std::string name;
};

void sdk_get_user(int id, const std::function<void(std::error_code, user)>& callback) {
  callback({}, {"user " + std::to_string(id)});
}

using user_api = pipeline<observe, fallback<user>, total_timeout, cache<LruStore>, dedupe, retry<>,
                          hedge, circuit_breaker, bulkhead, rate_limit, timeout, chaos>;

result<user> get_user(const user_api& api, int id) {
  const auto load = from_callback<user>([id](const reply<user>& done) {
    sdk_get_user(id, [done](std::error_code error, user found) {
      error ? done(fail(error)) : done(std::move(found));
    });
  });
  return api.run("user:" + std::to_string(id), load);
}

}  // namespace

int main() {
  prometheus_metrics metrics;
  const auto budget = std::make_shared<retry_budget>();
  const circuit_breaker breaker({.min_calls = 4, .open_for = 10s});

  const user_api api{observe_options{.observer = metrics.observer("users \"eu\"")},
                     fallback_options<user>{.value = user{"guest"}},
                     total_timeout_options{.after = 5s},
                     cache_options{.ttl = 60s, .stale_if_error = 1h, .refresh_after = 45s},
                     retry_options{.attempts = 3, .delay = 10ms, .budget = budget},
                     hedge_options{.delay = 300ms, .budget = budget},
                     breaker,
                     bulkhead_options{.max_concurrent = 20, .max_queued = 50},
                     rate_limit_options{.calls = 100, .per = 1s, .max_wait = 200ms},
                     timeout_options{.after = 1s},
                     chaos_options{.failure_rate = 1, .enabled = false}};

  const auto show = [](const result<user>& got) {
    std::cout << "# " << got->name << ", " << got.source() << '\n';
  };
  show(get_user(api, 1));
  api.get<chaos>().enable();
  show(get_user(api, 2));
  show(get_user(api, 1));
  std::cout << "# the breaker is " << breaker.state() << '\n';

  const event_observer log_refusals =
      on_events([](const rejection_event& event) { std::cout << "# " << event.kind() << '\n'; });
  show(get_user(api.with(observe_options{log_refusals}, timeout_options{.after = 50ms}), 3));

  std::cout << metrics.render();
  return 0;
}
