// Notices an HTTP/2 connection that no longer answers.
//
// Such a connection outlives the requests that time out on it, and new ones go on using it: until
// TCP gives up if the server's machine is gone, and for ever behind a proxy that has lost it.
#pragma once

#include <holdfast/http/url.hpp>

#include <mutex>
#include <unordered_map>

namespace holdfast::http::detail {

/// Any thread may use it.
class silence_watch {
 public:
  void note_answer(const url& from) {
    if (!has_suspects_.load(std::memory_order_relaxed)) return;
    const std::lock_guard lock(mutex_);
    silent_since_.erase(from.origin());
    has_suspects_ = !silent_since_.empty();
  }

  /// For a request that was sent and then given up. True if it is time for new connections.
  bool note_silence(const url& from, time_point now) {
    const std::lock_guard lock(mutex_);
    if (silent_since_.size() == most_origins) silent_since_.clear();
    const bool is_time =
        now - silent_since_.try_emplace(from.origin(), now).first->second >= patience;
    if (is_time) silent_since_.clear();
    has_suspects_ = !is_time;
    return is_time;
  }

 private:
  static constexpr std::chrono::seconds patience{3};
  static constexpr std::size_t most_origins = 1024;

  std::atomic<bool> has_suspects_{false};
  std::mutex mutex_;
  std::unordered_map<std::string, time_point> silent_since_;
};

}  // namespace holdfast::http::detail
