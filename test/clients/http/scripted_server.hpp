// An HTTP/1.1 server on loopback that sends whatever bytes a test tells it to.
#pragma once

#include <holdfast/holdfast.hpp>
#include <holdfast/http_client.hpp>

#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>

#include "support/loopback.hpp"
#include "support/real.hpp"

/// What the server does about one request.
struct script_line {
  enum class then { goes_on, hangs_up, hangs, drips };

  std::string bytes{};
  then after = then::goes_on;
};

/// Each of `fields` ends with its line break.
inline script_line answer(int status, const std::string& body = {},
                          const std::string& fields = {}) {
  return {"HTTP/1.1 " + std::to_string(status) + " Scripted\r\nContent-Length: " +
          std::to_string(body.size()) + "\r\n" + fields + "\r\n" + body};
}

inline const script_line hang_up{"", script_line::then::hangs_up};
inline const script_line hang{"", script_line::then::hangs};

class scripted_server {
 public:
  /// One line for each request, and the last for all that follow.
  explicit scripted_server(std::vector<script_line> script = {answer(200)}) {
    follow(std::move(script));
    asio::co_spawn(io_, accept(), asio::detached);
    thread_ = std::jthread([this] { io_.run(); });
  }
  ~scripted_server() { io_.stop(); }

  /// It also forgets the requests so far.
  void follow(std::vector<script_line> script) {
    const std::lock_guard lock(mutex_);
    script_ = std::move(script);
    seen_.clear();
  }

  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  std::string url(const std::string& path = "/") const { return "http://" + address() + path; }

  /// The `url` of each is as its first line gave it.
  std::vector<http::request> seen() const {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

  std::size_t count() const { return seen().size(); }
  http::request last() const { return seen().at(count() - 1); }

  std::atomic<int> connections{0};
  std::atomic<int> open_connections{0};

 private:
  using socket = asio::ip::tcp::socket;

  asio::awaitable<void> accept() {
    for (;;) {
      socket peer = co_await acceptor_.async_accept(asio::use_awaitable);
      ++open_connections;
      ++connections;
      asio::co_spawn(io_, serve(std::move(peer)),
                     [this](const std::exception_ptr&) { --open_connections; });
    }
  }

  static http::request parse(const std::string& head) {
    http::request asked;
    std::istringstream lines(head);
    std::string line;
    lines >> asked.method >> asked.url;
    std::getline(lines, line);
    while (std::getline(lines, line) && line != "\r") {
      const std::size_t colon = line.find(':');
      line.back() = ' ';
      const std::string value = line.substr(colon + 2);
      asked.headers.add(line.substr(0, colon), value.substr(0, value.size() - 1));
    }
    return asked;
  }

  script_line note(const http::request& asked) {
    const std::lock_guard lock(mutex_);
    seen_.push_back(asked);
    return script_.at(std::min(seen_.size(), script_.size()) - 1);
  }

  asio::awaitable<void> serve(socket peer) {
    for (std::string bytes;;) {
      const std::size_t head = co_await asio::async_read_until(peer, asio::dynamic_buffer(bytes),
                                                               "\r\n\r\n", asio::use_awaitable);
      http::request asked = parse(bytes.substr(0, head));
      const std::size_t end = head + std::stoul('0' + std::string(asked.headers["Content-Length"]));
      if (bytes.size() < end) {
        co_await asio::async_read(peer, asio::dynamic_buffer(bytes, end), asio::use_awaitable);
      }
      asked.body = bytes.substr(head, end - head);
      bytes.erase(0, end);

      const script_line line = note(asked);
      co_await asio::async_write(peer, asio::buffer(line.bytes), asio::use_awaitable);
      if (line.after == script_line::then::hangs_up) co_return;
      while (line.after == script_line::then::drips) {
        co_await pause_for(2ms);
        co_await asio::async_write(peer, asio::buffer("x", 1), asio::use_awaitable);
      }
    }
  }

  mutable std::mutex mutex_;
  std::vector<script_line> script_;
  std::vector<http::request> seen_;
  asio::io_context io_;
  asio::ip::tcp::acceptor acceptor_{io_, loopback()};
  const unsigned short port_ = acceptor_.local_endpoint().port();
  std::jthread thread_;
};
