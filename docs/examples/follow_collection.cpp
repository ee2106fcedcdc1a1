// Follows a price list over a socket on loopback, while its server is killed and started again.
// The server is this program too, run as: serve PORT LINE...
#include <holdfast/subscription.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <csignal>
#include <iostream>
#include <span>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

using namespace holdfast;
using namespace std::chrono_literals;
using asio::ip::tcp;

namespace {

using prices = std::vector<update<std::string, int>>;

tcp::endpoint loopback(int port) {
  return {asio::ip::address_v4::loopback(), static_cast<unsigned short>(port)};
}

[[noreturn]] void serve(int port, std::span<char*> lines) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  asio::io_context io;
  tcp::acceptor door(io, loopback(port));
  tcp::socket client = door.accept();
  for (const std::string line : lines) asio::write(client, asio::buffer(line + '\n'));
  for (;;) pause();
}

class server_process {
 public:
  server_process(int port, std::vector<std::string> words) {
    words.insert(words.begin(), {"follow_collection", "serve", std::to_string(port)});
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    if (posix_spawn(&id_, "/proc/self/exe", nullptr, nullptr, argv.data(), environ) != 0) {
      throw std::runtime_error("cannot start the server");
    }
  }
  server_process(const server_process&) = delete;
  server_process& operator=(const server_process&) = delete;
  ~server_process() {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

 private:
  pid_t id_ = 0;
};

// A line is one batch, as in "tea 3 jam 0", where 0 is a removal.
prices parse(const std::string& line) {
  prices batch;
  std::istringstream words(line);
  int price = 0;
  for (std::string name; words >> name >> price;) {
    batch.push_back({name, price != 0 ? std::optional(price) : std::nullopt});
  }
  return batch;
}

stream<prices> subscribe(asio::any_io_executor executor, tcp::endpoint server) {
  tcp::socket socket(executor);
  co_await socket.async_connect(server, asio::use_awaitable);
  for (std::string buffer;;) {
    const std::size_t size = co_await asio::async_read_until(socket, asio::dynamic_buffer(buffer),
                                                             '\n', asio::use_awaitable);
    co_yield parse(buffer.substr(0, size));
    buffer.erase(0, size);
  }
}

void print(const prices& batch) {
  for (const auto& [name, price] : batch) {
    std::cout << name << (price ? "=" + std::to_string(*price) : " removed") << "; ";
  }
  std::cout << '\n';
}

asio::awaitable<void> follow() {
  const auto executor = co_await asio::this_coro::executor;
  const int port = tcp::acceptor(executor, loopback(0)).local_endpoint().port();
  std::optional<server_process> server;
  const auto start = [&](const std::vector<std::string>& lines) { server.emplace(port, lines); };

  const auto source = [=] { return subscribe(executor, loopback(port)); };
  stream<prices> feed = source | resubscribe({.delay = 20ms, .max_delay = 1s, .attempts = 30});

  start({"tea 3 jam 4 oil 9", "jam 5"});
  for (int batches = 1; batches <= 3; ++batches) {
    const std::optional<prices> batch = co_await feed.next();
    print(batch.value());

    if (batches != 2) continue;
    std::cout << "the server is killed, and comes back with other prices\n";
    start({"tea 3 jam 6 rye 2"});
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) serve(std::stoi(argv[2]), {argv + 3, argv + argc});
  asio::io_context io;
  asio::co_spawn(io, follow(), [](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
  });
  io.run();
  return 0;
}
