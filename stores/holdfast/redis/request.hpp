// A command on its way to Redis, and its answer on the way back.
#pragma once

#include <holdfast/redis/address.hpp>
#include <holdfast/redis_options.hpp>
#include <holdfast/reply.hpp>

#include <hiredis/hiredis.h>

#include <span>

namespace holdfast::redis_detail {

/// A command's name and arguments. Each is sent as it is, so none can be taken for syntax.
using redis_words = std::vector<std::string>;

template <class... Words>
  requires(std::constructible_from<std::string, Words> && ...)
redis_words words_of(Words&&... given) {
  redis_words words;
  words.reserve(sizeof...(given));
  (words.emplace_back(std::forward<Words>(given)), ...);
  return words;
}

struct redis_reply {
  redis_reply() = default;
  explicit redis_reply(const redisReply& from) : type(from.type), number(from.integer) {
    if (from.str != nullptr) text.assign(from.str, from.len);
    for (const redisReply* item : std::span(from.element, from.elements)) items.emplace_back(*item);
  }

  bool is_error() const noexcept { return type == REDIS_REPLY_ERROR; }
  bool is_nil() const noexcept { return type == REDIS_REPLY_NIL; }

  /// Before Redis 7, an error from inside a script has its code in the middle.
  bool is_error(const std::string& code) const {
    return is_error() && (text.starts_with(code) || text.find(" -" + code) != std::string::npos);
  }

  /// Nil if there is no such item.
  const redis_reply& operator[](std::size_t at) const noexcept {
    static const redis_reply nil;
    return at < items.size() ? items[at] : nil;
  }

  /// The item after `name`, in a list of names and values.
  const redis_reply& field(std::string_view name) const noexcept {
    std::size_t at = 0;
    while (at < items.size() && items[at].text != name) at += 2;
    return (*this)[at + 1];
  }

  int type = REDIS_REPLY_NIL;
  long long number = 0;
  std::string text;
  std::vector<redis_reply> items;
};

struct redis_answer {
  redis_reply reply{};
  std::optional<redis_error> error{};  ///< Also for a reply that is an error.
  bool is_unsent = false;              ///< It was refused at once, so it has had no effect.
};

inline redis_answer refusal(redis_error::kind why, const std::string& what) {
  return {.error = redis_error(why, what), .is_unsent = true};
}

struct redis_command {
  redis_words words{};
  std::size_t key_at = 0;  ///< The word that picks the shard. With none, any shard serves.
  std::size_t names = 0;   ///< How many words from there on a Cluster spells in its own way.
  std::shared_ptr<const redis_endpoint> to{};  ///< For a command that is meant for one node.
  /// To be erased, should a failover undo the command, unless its reply is negative. Empty for all.
  std::optional<std::string> outdated_key{};
  bool is_change = false;  ///< It must not be confirmed by a primary that is being replaced.
  /// A call can go on without it, so it gets half of the call's time.
  bool is_dispensable = false;
};

inline constexpr const char* value_and_ttl_script =
    "return {redis.call('GET', KEYS[1]), redis.call('PTTL', KEYS[1])}";

/// A command whose first argument is one of `redis_names`.
inline redis_command on_name(redis_words words) { return {std::move(words), 1, 1}; }

/// Runs a script whose first `names` arguments are.
template <std::size_t names, class... Words>
redis_command eval(const char* script, Words&&... arguments) {
  return {words_of("EVAL", script, std::to_string(names), std::forward<Words>(arguments)...), 3,
          names};
}

inline redis_command dispensable(redis_command command) noexcept {
  command.is_dispensable = true;
  return command;
}

/// Once it is submitted, it is for the Redis thread.
struct redis_request {
  using callback = std::function<void(const redis_answer&)>;

  void finish(redis_answer answer) const {
    if (then) then(answer);
    to_task(std::move(answer));
  }

  redis_command command;
  callback then{};  ///< It has no timeout: it gets the reply, or hears that the connection is lost.
  reply<redis_answer> to_task{};  ///< The command goes on, even if that task no longer waits.
  time_span patience = forever;   ///< That task's.
  int redirects = 0;
};

using redis_request_ptr = std::shared_ptr<redis_request>;

}  // namespace holdfast::redis_detail
