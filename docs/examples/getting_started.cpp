// One pipeline, called from a thread and from a coroutine; and the same policies chosen at run
// time.
#include <holdfast/holdfast.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

struct user {
  std::string name;
};

// Stands in for a client library. Its first answer is an error.
user load_user(int id, const std::stop_token& stop) {
  static std::atomic<int> requests = 0;
  if (++requests == 1 || stop.stop_requested()) throw std::runtime_error("connection reset");
  return {"user " + std::to_string(id)};
}

asio::awaitable<user> fetch_user(int id) { co_return load_user(id, {}); }

using user_api =
    pipeline<total_timeout, cache<LruStore>, dedupe, retry<exp_backoff, full_jitter>, timeout>;

void print(const result<user>& r) {
  if (r) {
    std::cout << r->name << ": " << r.attempts() << " attempts, " << r.source() << '\n';
  } else {
    std::cout << r.error().message() << '\n';
  }
}

asio::awaitable<void> serve(user_api api) {
  result<user> r = co_await api.async_run(
      "user:42", []() -> asio::awaitable<user> { co_return co_await fetch_user(42); });
  print(r);
}

}  // namespace

int main() {
  const user_api api{total_timeout_options{.after = 12s}, cache_options{.ttl = 60s},
                     retry_options{.attempts = 3, .delay = 200ms}, timeout_options{.after = 5s}};

  result<user> r =
      api.run("user:42", [](const std::stop_token& stop) { return load_user(42, stop); });
  print(r);

  asio::io_context io;
  asio::co_spawn(io, serve(api), [](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
  });
  io.run();

  std::cout << "invalidated: " << std::boolalpha << api.invalidate("user:42") << '\n';

  act_options options{.cache = cache_options{.ttl = 60s}, .retry = retry_options{.attempts = 5}};
  options.backoff = linear_backoff{};
  r = act("user:7", [](const std::stop_token& stop) { return load_user(7, stop); }, options);
  print(r);
  return 0;
}
