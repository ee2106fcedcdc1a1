// One process of a fleet, with memory in front of Redis. Usage: URL LEASE_MS
//
//   get KEY VALUE MS CALLERS   prints "loading" for each load, which takes MS and gives VALUE;
//                              then the callers' value and source, or "callers disagree"
//   set KEY VALUE, invalidate KEY, clear   print "done"
#include <holdfast/cache.hpp>
#include <holdfast/lru_store.hpp>
#include <holdfast/pipeline.hpp>
#include <holdfast/redis_store.hpp>
#include <holdfast/tiered_store.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

using fleet_store = TieredStore<LruStore, RedisStore>;

void get(const pipeline<cache<fleet_store>>& api, const std::string& key) {
  std::string value;
  int milliseconds = 0;
  int callers = 0;
  std::cin >> value >> milliseconds >> callers;
  const auto load = [&]() -> task<std::string> {
    std::cout << "loading\n";
    co_await sleep_for(milliseconds * 1ms);
    co_return value;
  };

  asio::io_context io;
  std::vector<result<std::string>> results;
  const auto keep = [&](const result<std::string>& each) { results.push_back(each); };
  for (int n = 0; n < callers; ++n) api.async_run(key, load, asio::bind_executor(io, keep));
  io.run();
  const bool agree = std::ranges::all_of(results, [&](auto& each) { return *each == *results[0]; });
  std::cout << (agree ? *results[0] : "callers disagree") << ' ' << results[0].source() << '\n';
}

}  // namespace

int main(int, char** argv) {
  const auto redis = std::make_shared<RedisStore>(RedisStore::options{
      .url = argv[1], .prefix = "app:", .timeout = 20s, .lease = std::stoi(argv[2]) * 1ms});
  const auto store = std::make_shared<fleet_store>(std::make_shared<LruStore>(), redis);
  const pipeline<cache<fleet_store>> api{cache_options{.ttl = 1h}, store};
  while (!store->trusts_memory()) std::this_thread::sleep_for(1ms);
  std::cout << std::unitbuf << "ready\n";

  for (std::string command, key, value; std::cin >> command;) {
    if (command != "clear") std::cin >> key;
    if (command == "get") {
      get(api, key);
      continue;
    }
    if (command == "set" && std::cin >> value) sync_wait(write_value(*store, key, value, 1h));
    if (command == "invalidate") api.invalidate(key).value();
    if (command == "clear") api.clear().value();
    std::cout << "done\n";
  }
  return 0;
}
