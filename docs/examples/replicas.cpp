// Three replicas, of which one is down: no call fails.
#include <holdfast/holdfast.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

std::string get(const std::string& address) {
  if (address == "a:80") throw std::runtime_error("connection refused");
  return "hello from " + address;
}

}  // namespace

int main() {
  const pipeline<total_timeout, retry<>, balance, timeout> api{
      total_timeout_options{.after = 2s}, retry_options{.attempts = 2, .delay = 0ms},
      balance_options{.replicas = {"a:80", "b:80", "c:80"}}, timeout_options{.after = 500ms}};

  const auto fetch = [](const call_info& info) { return get(info.get<replica>()->address); };
  const auto count_failures = [&] {
    int failed = 0;
    for (int n = 0; n < 100; ++n) failed += api.run(fetch) ? 0 : 1;
    std::cout << failed << " of 100 calls failed\n";
  };
  count_failures();
  api.update(balance_options{.replicas = {"b:80", "c:80", "d:80"}, .weights = {1, 1, 2}});
  count_failures();
  return 0;
}
