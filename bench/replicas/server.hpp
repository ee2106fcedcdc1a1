// A replica: an HTTP/1.1 server that only waits, so that the load leaves the processors idle.
#pragma once

#include <boost/asio/read_until.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include <csignal>
#include <iostream>
#include <random>
#include <support/loopback.hpp>

namespace replica_bench {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

/// It answers in about 5 ms, and in about 100 ms after SIGUSR1: health checks too.
class server {
 public:
  /// Prints its port, and serves until it is killed.
  void run() {
    asio::signal_set slow_down(io_, SIGUSR1);
    slow_down.async_wait([this](boost::system::error_code, int) { usual_ = 100ms; });
    asio::co_spawn(io_, accept(), asio::detached);
    std::cout << acceptor_.local_endpoint().port() << '\n' << std::flush;
    io_.run();
  }

 private:
  asio::awaitable<void> accept() {
    for (;;) {
      tcp::socket peer = co_await acceptor_.async_accept(asio::use_awaitable);
      asio::co_spawn(io_, answer(std::move(peer)), asio::detached);
    }
  }

  asio::awaitable<void> answer(tcp::socket peer) {
    constexpr std::string_view reply = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    peer.set_option(tcp::no_delay(true));
    asio::steady_timer work(io_);
    for (std::string request;; request.clear()) {
      co_await async_read_until(peer, asio::dynamic_buffer(request), "\r\n\r\n",
                                asio::use_awaitable);
      work.expires_after(usual_ * percent_(random_) / 100);
      co_await work.async_wait(asio::use_awaitable);
      co_await async_write(peer, asio::buffer(reply), asio::use_awaitable);
    }
  }

  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_, loopback()};
  std::chrono::microseconds usual_ = 5ms;
  std::mt19937 random_{std::random_device{}()};
  std::uniform_int_distribution<int> percent_{75, 125};
};

}  // namespace replica_bench
