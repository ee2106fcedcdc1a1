// One process of a fleet that shares its cache through Redis. Usage: URL
// Run it twice at once: one process loads the user, and the other gets that value.
#include <holdfast/holdfast.hpp>
#include <holdfast/redis_store.hpp>
#include <holdfast/tiered_store.hpp>

#include <boost/describe/class.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

struct user {
  std::string name;
  std::vector<std::string> roles;
};
BOOST_DESCRIBE_STRUCT(user, (), (name, roles))

namespace {

task<user> load_user() {
  co_await sleep_for(500ms);
  user loaded{"user 42", {"admin"}};
  co_return loaded;
}

void log_failure(const redis_error& error, std::string_view /*key*/) {
  std::cerr << std::string(error.what()) + '\n';
}

void serve(const std::string& url) {
  auto redis = std::make_shared<RedisStore>(
      RedisStore::options{.url = url, .prefix = "app:", .timeout = 250ms, .on_error = log_failure});

  using fleet_store = TieredStore<LruStore, RedisStore>;
  auto tiered = std::make_shared<fleet_store>(std::make_shared<LruStore>(), redis);

  const pipeline<cache<fleet_store>, retry<>, timeout> api{cache_options{.ttl = 60s},
                                                           timeout_options{.after = 5s}, tiered};
  const result<user> r = api.run("user:42", load_user);

  std::cout << r->name << ": " << r.source() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: redis_fleet redis://127.0.0.1:6379\n";
    return 2;
  }
  try {
    serve(argv[1]);
  } catch (const std::invalid_argument& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
  return 0;
}
