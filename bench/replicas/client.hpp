// The HTTP client of both sides, which keeps its connections as HAProxy does.
#pragma once

#include <boost/asio/read_until.hpp>

#include <map>
#include <string>
#include <support/loopback.hpp>
#include <vector>

namespace replica_bench {

namespace asio = boost::asio;
using asio::ip::tcp;

/// For one thread.
class client {
 public:
  explicit client(asio::io_context& io) : io_(io) {}

  /// Throws unless the answer is 200. A connection that fails or is cancelled is not used again.
  asio::awaitable<void> get(std::string port) {
    constexpr std::string_view request = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
    std::vector<tcp::socket>& idle = idle_[port];
    tcp::socket peer(io_);
    if (idle.empty()) {
      const tcp::endpoint address = loopback(static_cast<unsigned short>(std::stoi(port)));
      co_await peer.async_connect(address, asio::use_awaitable);
      peer.set_option(tcp::no_delay(true));
    } else {
      peer = std::move(idle.back());
      idle.pop_back();
    }
    std::string reply;
    co_await async_write(peer, asio::buffer(request), asio::use_awaitable);
    co_await async_read_until(peer, asio::dynamic_buffer(reply), "\r\n\r\n", asio::use_awaitable);
    if (!reply.starts_with("HTTP/1.1 200")) throw std::runtime_error(reply);
    idle.push_back(std::move(peer));
  }

 private:
  asio::io_context& io_;
  std::map<std::string, std::vector<tcp::socket>> idle_;
};

}  // namespace replica_bench
