// Checks a settings file, and prints the options that its section `users` puts in force for a
// pipeline with every built-in policy. Usage: FILE
#include <holdfast/holdfast.hpp>
#include <holdfast/settings.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

using user_api = pipeline<observe, fallback<std::string>, total_timeout, cache<LruStore>, dedupe,
                          retry<>, hedge, circuit_breaker, bulkhead, rate_limit, timeout, chaos>;

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: check_settings FILE\n";
    return 2;
  }
  prometheus_metrics metrics;
  try {
    const settings config = settings::load(argv[1]);
    const user_api api{config["users"],
                       observe_options{.observer = metrics.observer("users")},
                       fallback_options<std::string>{.value = "guest"},
                       total_timeout_options{.after = 30s},
                       cache_options{.ttl = 60s},
                       bulkhead_options{.max_concurrent = 100},
                       rate_limit_options{.calls = 1000},
                       timeout_options{.after = 10s}};
    std::cout << api.describe();
  } catch (const std::invalid_argument& mistake) {
    std::cerr << mistake.what() << '\n';
    return 1;
  }
  return 0;
}
