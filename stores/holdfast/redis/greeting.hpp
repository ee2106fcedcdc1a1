// What a new connection says first, and what it learns of its server. It does no I/O.
#pragma once

#include <holdfast/redis/request.hpp>
#include <holdfast/redis/setup.hpp>

#include <deque>

namespace holdfast::redis_detail {

enum class redis_purpose : unsigned char { commands, subscriber, sentinel };

/// From INFO.
struct redis_server_info {
  std::string id;            ///< New with each start. Empty if the server does not say.
  bool was_replica = false;  ///< Since that start, so its data came from a primary.
};

/// HELLO tells a server's mode and role, and neither an ACL nor MISCONF refuses it, as they do
/// PING. Redis 5 lacks it, and shows that it is a replica by refusing to delete.
class redis_greeting {
 public:
  using fault = redis_fault;

  static constexpr const char* read_only = "the server is a read-only replica";

  redis_greeting(const redis_setup& setup, redis_purpose purpose, const std::string& password)
      : setup_(setup), purpose_(purpose) {
    const bool is_sentinel = purpose == redis_purpose::sentinel;
    const std::string& user = is_sentinel ? setup.options.sentinel_user : setup.address.user;
    if (!user.empty()) {
      steps_.push_back({"AUTH", user, password});
    } else if (!password.empty()) {
      steps_.push_back({"AUTH", password});
    }
    if (!is_sentinel && setup.address.database.value_or(0) != 0) {
      steps_.push_back({"SELECT", std::to_string(*setup.address.database)});
    }
    steps_.push_back(probe_);
    if (purpose == redis_purpose::commands) steps_.push_back({"INFO"});
    if (purpose == redis_purpose::subscriber)
      steps_.push_back({"SUBSCRIBE", setup.names.channel()});
  }

  bool is_over() const noexcept { return steps_.empty(); }
  const redis_words& next() const noexcept { return steps_.front(); }

  /// Takes the reply to `next()`. Gives the reason, if this server is of no use.
  std::optional<fault> take(const redis_reply& reply) {
    const std::string command = steps_.front().front();
    if (reply.is_error("NOAUTH")) return fault{reply.text, redis_error::kind::authentication};
    if (command == "AUTH" && reply.is_error()) return refused_password(reply);
    if (command == "HELLO" && reply.is_error()) {
      last_words = reply.text;
      const bool is_sentinel = purpose_ == redis_purpose::sentinel;
      steps_.front() = probe_ =
          is_sentinel ? words_of("PING") : words_of("DEL", setup_.names.probe());
      return std::nullopt;
    }
    if (steps_.front() == probe_) {
      if (auto unfit = judge(reply)) return unfit;
    } else if (command == "INFO" && !reply.is_error("BUSY") && !reply.is_error("LOADING")) {
      take_info(reply);
    } else if (reply.is_error()) {
      return fault{command + ": " + reply.text};
    }
    if (command == "SUBSCRIBE") probe_ = steps_.front();
    steps_.pop_front();
    return std::nullopt;
  }

  /// What to ask from then on, to see that the server is there and still what it was.
  const redis_words& probe() const noexcept { return probe_; }

  static bool shows_primary(const redis_reply& to_probe) {
    return to_probe.type == REDIS_REPLY_INTEGER || to_probe.field("role").text == "master";
  }

  static bool shows_replica(const redis_reply& to_probe) {
    return to_probe.is_error("READONLY") || to_probe.field("role").text == "replica";
  }

  bool is_cluster = false;
  redis_server_info server;
  bool is_info_refused = false;
  std::string last_words;  ///< An error that may be why the server hangs up, such as `maxclients`.

 private:
  std::optional<fault> judge(const redis_reply& reply) {
    last_words.clear();
    const std::string& mode = reply.field("mode").text;
    is_cluster = mode == "cluster";
    if (purpose_ == redis_purpose::sentinel || is_cluster) return std::nullopt;
    if (mode == "sentinel") return fault{"it is a sentinel: write redis+sentinel://host:port/NAME"};
    if (setup_.address.seeds.size() > 1 && !setup_.address.has_sentinels) {
      return fault{"the URL names several hosts, but this one is in no Cluster"};
    }
    if (shows_replica(reply)) return fault{read_only};
    return std::nullopt;
  }

  // From Redis 7 a primary that restarts has a second offset too, but it counts what it replicates.
  void take_info(const redis_reply& reply) {
    const auto field = [&text = reply.text](const std::string& name) {
      const std::size_t line = text.find('\n' + name + ':');
      if (line == std::string::npos) return std::string();
      const std::size_t start = line + name.size() + 2;
      return text.substr(start, text.find('\r', start) - start);
    };
    const std::string bytes = field("total_net_repl_input_bytes");
    const std::string offset = field("second_repl_offset");
    const bool has_replicated =
        bytes.empty() ? field("role") == "slave" || (!offset.empty() && offset != "-1")
                      : bytes != "0";
    server = {field("run_id"), has_replicated};
    is_info_refused = reply.is_error();
  }

  // Only the first word of an error that may quote the command.
  static fault refused_password(const redis_reply& reply) {
    const std::string& text = reply.text;
    if (text.starts_with("ERR max number of clients") || reply.is_error("DENIED")) return {text};
    return {"the user or password was refused (" + text.substr(0, text.find(' ')) + ")",
            redis_error::kind::authentication};
  }

  const redis_setup& setup_;
  const redis_purpose purpose_;
  redis_words probe_{"HELLO", "2"};
  std::deque<redis_words> steps_;
};

}  // namespace holdfast::redis_detail
