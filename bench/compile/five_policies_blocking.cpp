// One blocking call through all five policies, for compile time. With MORE_TYPES it makes ten more,
// each for another type of value.
#include <holdfast/holdfast.hpp>

using namespace holdfast;
using namespace std::chrono_literals;

template <int Number>
struct page {
  std::string text;
};

int main() {
  const pipeline<total_timeout, cache<LruStore>, dedupe, retry<>, timeout> api{
      total_timeout_options{.after = 12s}, cache_options{.ttl = 60s}, timeout_options{.after = 5s}};
#ifdef MORE_TYPES
  [&]<int... Number>(std::integer_sequence<int, Number...>) {
    (api.run("page", [](const std::stop_token&) { return page<Number>{"text"}; }).value(), ...);
  }(std::make_integer_sequence<int, 10>());
#endif
  return api.run("key", [](const std::stop_token&) { return 0; }).value_or(1);
}
