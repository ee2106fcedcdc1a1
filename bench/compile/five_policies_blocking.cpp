// One blocking call through all five policies, for compile time. With MORE_TYPES it makes ten more,
// each for another type of value.
#include <holdfast/holdfast.hpp>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

using five_policies = pipeline<total_timeout, cache<LruStore>, dedupe, retry<>, timeout>;

template <int Number>
struct page {
  std::string text;
};

}  // namespace

template <int Number>
int fetch(const five_policies& api) {
  return api.run("key", [](const std::stop_token&) { return page<Number>{"text"}; }).ok() ? 0 : 1;
}

int main() {
  const five_policies api{total_timeout_options{.after = 12s}, cache_options{.ttl = 60s},
                          timeout_options{.after = 5s}};
#ifdef MORE_TYPES
  constexpr int types = 11;
#else
  constexpr int types = 1;
#endif
  return [&]<int... Number>(std::integer_sequence<int, Number...>) {
    return (fetch<Number>(api) + ...);
  }(std::make_integer_sequence<int, types>());
}
