// Ports on loopback, and a link between two of them that a test can break.
#pragma once

#include <holdfast/base/config.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <thread>

inline boost::asio::ip::tcp::endpoint loopback(unsigned short port = 0) {
  return {boost::asio::ip::address_v4::loopback(), port};
}

inline unsigned short free_port() {
  boost::asio::io_context io;
  return boost::asio::ip::tcp::acceptor(io, loopback()).local_endpoint().port();
}

class breakable_link {
 public:
  enum class state { whole, cut, silent };

  explicit breakable_link(unsigned short to) : to_(to) {
    boost::asio::co_spawn(io_, accept(), boost::asio::detached);
    thread_ = std::jthread([this] { io_.run(); });
  }
  ~breakable_link() { io_.stop(); }

  unsigned short port() const { return port_; }

  /// `cut` closes a connection at its next bytes; `silent` swallows them, as a dead router does.
  void make(state next) { state_ = next; }

  /// For new connections, as when a name comes to stand for another server.
  void lead_to(unsigned short port) { to_ = port; }

 private:
  using socket = boost::asio::ip::tcp::socket;

  boost::asio::awaitable<void> accept() {
    for (;;) {
      const auto client = std::make_shared<socket>(io_);
      co_await acceptor_.async_accept(*client, boost::asio::use_awaitable);
      const auto server = std::make_shared<socket>(io_);
      boost::system::error_code refused;
      server->connect(loopback(to_), refused);
      if (refused) continue;
      const auto hang_up = [client, server](const std::exception_ptr&) {
        client->close();
        server->close();
      };
      boost::asio::co_spawn(io_, copy(*client, *server), hang_up);
      boost::asio::co_spawn(io_, copy(*server, *client), hang_up);
    }
  }

  boost::asio::awaitable<void> copy(socket& from, socket& to) {
    std::array<char, 4096> bytes{};
    for (bool has_gap = false;;) {
      const std::size_t size =
          co_await from.async_read_some(boost::asio::buffer(bytes), boost::asio::use_awaitable);
      if (state_ == state::cut) co_return;
      has_gap = has_gap || state_ == state::silent;
      if (has_gap) continue;
      co_await async_write(to, boost::asio::buffer(bytes, size), boost::asio::use_awaitable);
    }
  }

  boost::asio::io_context io_;
  boost::asio::ip::tcp::acceptor acceptor_{io_, loopback()};
  const unsigned short port_ = acceptor_.local_endpoint().port();
  std::atomic<unsigned short> to_;
  std::atomic<state> state_{state::whole};
  std::jthread thread_;
};
