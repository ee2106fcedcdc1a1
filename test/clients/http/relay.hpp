// Passes bytes between its clients and a server on loopback, as a TCP proxy does.
#pragma once

#include <boost/asio/read_until.hpp>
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

  std::string tls_url(const std::string& path) const {
    return "https://127.0.0.1:" + std::to_string(port_) + path;
  }

  /// The connections so far stay open, and swallow what they are sent.
  void lose_connections() { lost_ = connections_.load(); }

  /// The same for the next one alone, from its first byte.
  void stall_next_connection() { stalled_ = connections_ + 1; }

  /// The next bytes from the server are not passed on, and their connection is reset.
  void reset_at_next_answer() { resets_ = true; }

  /// From now on a connection begins with CONNECT. Gives the URL for a client's `proxy`.
  std::string become_http_proxy() {
    is_http_proxy_ = true;
    return "http://127.0.0.1:" + std::to_string(port_);
  }

  int connections() const { return connections_; }

 private:
  using socket = asio::ip::tcp::socket;

  asio::awaitable<void> accept() {
    for (;;) {
      socket peer = co_await acceptor_.async_accept(asio::use_awaitable);
      const auto client = std::make_shared<socket>(std::move(peer));
      const auto server = std::make_shared<socket>(io_);
      if (is_http_proxy_) {
        std::string head;
        co_await asio::async_read_until(*client, asio::dynamic_buffer(head), "\r\n\r\n",
                                        asio::use_awaitable);
        asio::write(*client, asio::buffer(std::string_view("HTTP/1.1 200 OK\r\n\r\n")));
      }
      server->connect(loopback(server_));
      const int number = ++connections_;
      client->set_option(asio::ip::tcp::no_delay(true));
      server->set_option(asio::ip::tcp::no_delay(true));
      asio::co_spawn(io_, pass(client, server, number, false), asio::detached);
      asio::co_spawn(io_, pass(server, client, number, true), asio::detached);
    }
  }

  asio::awaitable<void> pass(std::shared_ptr<socket> from, std::shared_ptr<socket> to, int number,
                             bool is_answer) {
    for (std::string bytes(4096, '\0');;) {
      const std::size_t size =
          co_await from->async_read_some(asio::buffer(bytes), asio::use_awaitable);
      if (number <= lost_ || number == stalled_) continue;
      if (is_answer && resets_.exchange(false)) {
        to->set_option(socket::linger(true, 0));
        co_return to->close();
      }
      co_await asio::async_write(*to, asio::buffer(bytes, size), asio::use_awaitable);
    }
  }

  const unsigned short server_;
  std::atomic<int> connections_{0};
  std::atomic<int> lost_{0};
  std::atomic<int> stalled_{0};
  std::atomic<bool> resets_{false};
  std::atomic<bool> is_http_proxy_{false};
  asio::io_context io_;
  asio::ip::tcp::acceptor acceptor_{io_, loopback()};
  const unsigned short port_ = acceptor_.local_endpoint().port();
  std::jthread thread_;
};
