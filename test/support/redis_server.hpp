// A redis-server of a test's own, on loopback. REDIS_SERVER names another program, such as
// Valkey's.
#pragma once

#include <hiredis/hiredis.h>

#include <fstream>
#include <optional>
#include <random>
#include <span>
#include <sstream>

#include "child_process.hpp"
#include "loopback.hpp"

/// It is below the ports that the system hands out, so it stays free while its server restarts.
/// So is the one 10,000 higher, for a Cluster's bus.
inline unsigned short free_redis_port() {
  boost::asio::io_context io;
  for (std::random_device random;;) {
    const auto port = static_cast<unsigned short>(12'000 + random() % 10'000);
    try {
      const boost::asio::ip::tcp::acceptor first(io, loopback(port));
      const boost::asio::ip::tcp::acceptor bus(io, loopback(port + 10'000));
      return port;
    } catch (const boost::system::system_error& error) {
      if (error.code() != boost::asio::error::address_in_use) throw;
    }
  }
}

class redis_server {
 public:
  using words = std::vector<std::string>;

  /// `always` are the settings of every start.
  explicit redis_server(words always = {}) : always_(std::move(always)) { start(); }

  /// Kills it first if it runs. It keeps its port, and of its data only what SAVE has written.
  void start(const words& settings = {}) {
    const char* const other = std::getenv("REDIS_SERVER");
    const std::string file = folder.path + "/settings";  // A sentinel needs one.
    std::ofstream(file, std::ios::app).flush();
    words command{other != nullptr ? other : "redis-server", file};
    for (const words& some :
         {words{"--bind", "127.0.0.1", "--port", std::to_string(port), "--unixsocket", socket_path},
          words{"--dir", folder.path, "--logfile", folder.path + "/log"}, always_, settings}) {
      command.insert(command.end(), some.begin(), some.end());
    }
    if (std::ranges::count(always_, "--sentinel") == 0) {
      command.insert(command.begin() + 2, {"--save", "", "--repl-diskless-sync-delay", "0"});
    }
    process.reset();
    process.emplace(command);
    for (int tries = 0; tries < 4000; ++tries) {
      admin_.reset(redisConnectUnix(socket_path.c_str()));
      if (admin_->err == 0) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    throw std::runtime_error(command.front() + " did not start");
  }

  std::string host() const { return "127.0.0.1:" + std::to_string(port); }
  std::string url() const { return "redis://" + host(); }

  /// Runs a command as another client. A number comes as text, nothing as "nil", and a list with a
  /// line for each item.
  std::string operator()(const words& command) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string& word : command) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    const auto ask = [&] {
      return redisCommandArgv(admin_.get(), static_cast<int>(sizes.size()), starts.data(),
                              sizes.data());
    };
    // A sentinel drops all clients of a server whose role it changes.
    const auto on_broken_pipe = std::signal(SIGPIPE, SIG_IGN);
    std::unique_ptr<void, decltype(&freeReplyObject)> reply(ask(), freeReplyObject);
    if (reply == nullptr && redisReconnect(admin_.get()) == REDIS_OK) reply.reset(ask());
    std::signal(SIGPIPE, on_broken_pipe);
    if (reply == nullptr) throw std::runtime_error(admin_->errstr);
    return text_of(*static_cast<const redisReply*>(reply.get()));
  }

  /// Its keys, a line for each, without the markers by which stores notice a restart.
  words keys() {
    std::istringstream lines((*this)({"KEYS", "*"}));
    words found;
    for (std::string name; std::getline(lines, name);) {
      if (name.find("~server:") == std::string::npos) found.push_back(name);
    }
    return found;
  }

  /// Waits until the reply to `command` has `part` in it.
  void await(const words& command, const std::string& part) {
    while ((*this)(command).find(part) == std::string::npos) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

  void await_sync() { await({"INFO", "replication"}, "master_link_status:up"); }

  void follow(const redis_server& primary) {
    (*this)({"REPLICAOF", "127.0.0.1", std::to_string(primary.port)});
    await_sync();
  }

  const scratch_folder folder;
  const unsigned short port = free_redis_port();
  const std::string socket_path = folder.path + "/redis@1.sock";
  std::optional<child_process> process;

 private:
  static std::string text_of(const redisReply& reply) {
    if (reply.type == REDIS_REPLY_INTEGER) return std::to_string(reply.integer);
    if (reply.type == REDIS_REPLY_NIL) return "nil";
    if (reply.str != nullptr) return {reply.str, reply.len};
    std::string lines;
    for (const redisReply* item : std::span(reply.element, reply.elements)) {
      lines += text_of(*item) + '\n';
    }
    return lines;
  }

  const words always_;
  std::unique_ptr<redisContext, decltype(&redisFree)> admin_{nullptr, redisFree};
};
