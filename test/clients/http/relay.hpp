// Passes bytes between its clients and a server on loopback, as a TCP proxy does.
#pragma once

#include <boost/asio/write.hpp>

#include "support/loopback.hpp"
#include "support/real.hpp"

class relay {
 public:
  explicit relay(unsigned short server) : server_(server) {
    asio::co_spawn(io_, accept(), asio::detached);
    thread_ = std::jthread([this] { io_.run(); });
  }
  ~relay() { io_.stop(); }

  unsigned short port() const { return port_; }

  /// The connections so far stay open, and swallow what they are sent.
  void lose_connections() { lost_ = connections_.load(); }

 private:
  using socket = asio::ip::tcp::socket;

  asio::awaitable<void> accept() {
    for (;;) {
      socket peer = co_await acceptor_.async_accept(asio::use_awaitable);
      const auto client = std::make_shared<socket>(std::move(peer));
      const auto server = std::make_shared<socket>(io_);
      server->connect(loopback(server_));
      const int number = ++connections_;
      asio::co_spawn(io_, pass(client, server, number), asio::detached);
      asio::co_spawn(io_, pass(server, client, number), asio::detached);
    }
  }

  asio::awaitable<void> pass(std::shared_ptr<socket> from, std::shared_ptr<socket> to, int number) {
    for (std::string bytes(4096, '\0');;) {
      const std::size_t size =
          co_await from->async_read_some(asio::buffer(bytes), asio::use_awaitable);
      if (number <= lost_) continue;
      co_await asio::async_write(*to, asio::buffer(bytes, size), asio::use_awaitable);
    }
  }

  const unsigned short server_;
  std::atomic<int> connections_{0};
  std::atomic<int> lost_{0};
  asio::io_context io_;
  asio::ip::tcp::acceptor acceptor_{io_, loopback()};
  const unsigned short port_ = acceptor_.local_endpoint().port();
  std::jthread thread_;
};
