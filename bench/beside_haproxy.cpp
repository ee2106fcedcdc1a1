// One run of the load in replicas/load.hpp, through `balance` or through HAProxy.
#include <holdfast/balance.hpp>
#include <holdfast/pipeline.hpp>
#include <holdfast/retry.hpp>
#include <holdfast/timeout.hpp>

#include "replicas/client.hpp"
#include "replicas/load.hpp"
#include "replicas/server.hpp"

namespace {

using namespace holdfast;
using namespace std::chrono_literals;

template <class Pipeline, class PortOf>
void measure(replica_bench::fleet& replicas, const Pipeline& api, PortOf port_of) {
  asio::io_context io(1);
  replica_bench::client http(io);
  replica_bench::open_loop load(replicas);
  const auto get = [&](const call_info& info) { return http.get(port_of(info)); };
  const auto call = [&](auto done) { api.async_run(get, asio::bind_executor(io, done)); };
  asio::co_spawn(io, load.offer(call), [](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
  });
  io.run();
  load.print();
}

void through_balance(replica_bench::fleet& replicas) {
  const pipeline<retry<>, balance, timeout> api{retry_options{.attempts = 3, .delay = 0ms},
                                                balance_options{.replicas = replicas.ports},
                                                timeout_options{.after = 250ms}};
  measure(replicas, api, [](const call_info& info) { return info.get<replica>()->address; });
}

void await_listener(unsigned short port) {
  asio::io_context io;
  for (int tries = 0; tries < 500; ++tries) {
    boost::system::error_code refused;
    asio::ip::tcp::socket probe(io);
    probe.connect(loopback(port), refused);
    if (!refused) return;
    std::this_thread::sleep_for(10ms);
  }
  throw std::runtime_error("HAProxy did not start");
}

void through_haproxy(replica_bench::fleet& replicas, const std::string& program,
                     const std::string& config, const std::string& check_timeout) {
  const unsigned short front = free_port();
  const child_process haproxy({"env", "FRONT_PORT=" + std::to_string(front),
                               "PORT_0=" + replicas.ports[0], "PORT_1=" + replicas.ports[1],
                               "PORT_2=" + replicas.ports[2], "CHECK_TIMEOUT=" + check_timeout,
                               program, "-db", "-q", "-f", config});
  await_listener(front);
  // With no policies: the retries and the timeouts are HAProxy's.
  measure(replicas, pipeline<>(), [front](const call_info&) { return std::to_string(front); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  if (argc == 2 && words[1] == "serve") {
    replica_bench::server().run();
  } else if (argc == 2 && words[1] == "balance") {
    replica_bench::fleet replicas(words[0]);
    through_balance(replicas);
  } else if (argc == 5 && words[1] == "haproxy") {
    replica_bench::fleet replicas(words[0]);
    through_haproxy(replicas, words[2], words[3], words[4]);
  } else {
    std::cerr << "usage: beside_haproxy serve | balance | haproxy PROGRAM CONFIG CHECK_TIMEOUT\n";
    return 2;
  }
  return 0;
}
