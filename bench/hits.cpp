// A cache hit through all five policies, and in each memory store by itself.
#include <holdfast/holdfast.hpp>

#include "hit.hpp"
#include "locked_lru.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

class through_pipeline {
 public:
  explicit through_pipeline(std::size_t capacity)
      : api_(total_timeout_options{.after = 12s}, cache_options{.ttl = 1h},
             timeout_options{.after = 5s},
             std::make_shared<LruStore>(LruStore::options{.max_size = capacity})) {}

  void add(std::string_view key, int value) {
    api_.run(key, [&](const call_info&) { return value; }).value();
  }

  result<int> get(std::string_view key) {
    return api_.run(key, [](const call_info&) -> result<int> { return fail("a miss"); });
  }

 private:
  pipeline<total_timeout, cache<LruStore>, dedupe, retry<>, timeout> api_;
};

template <sync_store Store>
class in_store {
 public:
  explicit in_store(std::size_t capacity) : store_({.max_size = capacity}) {}

  void add(std::string_view key, int value) { store_.set(key, value, 1h); }
  std::optional<int> get(std::string_view key) { return store_.template get<int>(key); }

 private:
  Store store_;
};

}  // namespace

BENCHMARK(hit<locked_lru>)->Name("hit_by_hand")->Arg(10'000)->Threads(1)->Threads(2)->UseRealTime();
BENCHMARK(hit<through_pipeline>)->Name("hit")->Arg(10'000)->Threads(1)->Threads(2)->UseRealTime();
BENCHMARK(hit<locked_lru>)
    ->Name("hit_by_hand")
    ->Arg(100'000)
    ->Arg(1'000'000)
    ->Iterations(2'000'000);
BENCHMARK(hit<through_pipeline>)->Name("hit")->Arg(100'000)->Arg(1'000'000)->Iterations(2'000'000);
BENCHMARK(hit<in_store<LruStore>>)
    ->Name("store_lru")
    ->RangeMultiplier(10)
    ->Range(1000, 1'000'000)
    ->Iterations(1'000'000)
    ->ThreadRange(1, 2)
    ->UseRealTime();
BENCHMARK(hit<in_store<AdaptiveStore>>)
    ->Name("store_adaptive")
    ->RangeMultiplier(10)
    ->Range(1000, 1'000'000)
    ->Iterations(1'000'000)
    ->ThreadRange(1, 2)
    ->UseRealTime();
