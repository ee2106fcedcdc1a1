// What happens to a slow operation at a deadline, and to a call that its caller stops.
#include <holdfast/holdfast.hpp>

#include <iostream>
#include <thread>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

// Stands in for a call that cannot be interrupted, such as getaddrinfo.
std::string look_up(const std::string& host) {
  std::this_thread::sleep_for(300ms);
  return "the address of " + host;
}

}  // namespace

int main() {
  const pipeline<timeout> api{timeout_options{.after = 50ms}};

  int pages = 0;
  const auto borrowed = api.run([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++pages) std::this_thread::sleep_for(5ms);
  });
  std::cout << "borrowed: " << borrowed.error() << '\n';

  const std::string host = "db.internal";
  const auto left = api.run(owned(look_up, host));
  std::cout << "owned: " << left.error() << '\n';

  std::stop_source shutdown;
  shutdown.request_stop();
  const auto stopped = api.run(owned(look_up, host), shutdown.get_token());
  std::cout << "stopped: " << stopped.error() << ", " << stopped.attempts() << " attempts\n";

  std::cout << "drained: " << std::boolalpha << drain(5s) << '\n';
  return 0;
}
