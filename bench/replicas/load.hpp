// Three replicas in processes of their own, their faults, and the calls that meet them.
#pragma once

#include <holdfast/result.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <deque>
#include <iostream>
#include <random>
#include <support/child_process.hpp>

namespace replica_bench {

namespace asio = boost::asio;
using namespace std::chrono_literals;

struct fleet {
  explicit fleet(const std::string& program) {
    for (int n = 0; n < 3; ++n) {
      ports.push_back(servers.emplace_back(std::vector<std::string>{program, "serve"}).hear());
      if (ports.back().empty()) throw std::runtime_error("a replica did not start");
    }
  }

  std::deque<child_process> servers;
  std::vector<std::string> ports;
};

/// Offers 1,000 calls a second at random, whatever became of the last, through a second of warming
/// up and three phases: all well, one replica slow, and another killed as well.
class open_loop {
 public:
  explicit open_loop(fleet& replicas) : replicas_(replicas) {}

  /// `call(done)` starts one, with `done` as its completion handler.
  template <class Call>
  asio::awaitable<void> offer(Call call) {
    std::mt19937_64 random(1);
    std::exponential_distribution<double> gap(1000);
    asio::steady_timer timer(co_await asio::this_coro::executor);
    auto due = clock::now();
    for (int phase = 0; phase <= 3; ++phase) {
      if (phase == 2) replicas_.servers[0].signal(SIGUSR1);
      if (phase == 3) replicas_.servers[1].signal(SIGKILL);
      for (const auto end = due + (phase == 0 ? 1s : 5s); due < end;) {
        timer.expires_at(due);
        co_await timer.async_wait(asio::use_awaitable);
        // Timed from when it was due, so that a stall of this loop hides no latency.
        call([this, phase, due, began = clock::now()](const holdfast::result<void>& outcome) {
          calls_.push_back({phase, static_cast<bool>(outcome), due, began, clock::now()});
        });
        due += std::chrono::duration_cast<clock::duration>(1s * gap(random));
      }
    }
  }

  /// A line for each call: its phase, 1 if it succeeded, and the microseconds at which it was due,
  /// began and ended.
  void print() const {
    for (const auto& [phase, has_succeeded, due, began, ended] : calls_) {
      std::cout << phase << ' ' << has_succeeded;
      for (const auto time : {due, began, ended}) std::cout << ' ' << time.time_since_epoch() / 1us;
      std::cout << '\n';
    }
  }

 private:
  using clock = std::chrono::steady_clock;

  struct ended_call {
    int phase;
    bool has_succeeded;
    clock::time_point due;
    clock::time_point began;
    clock::time_point ended;
  };

  fleet& replicas_;
  std::deque<ended_call> calls_;
};

}  // namespace replica_bench
