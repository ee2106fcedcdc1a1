// The TLS transfers that wait to start, so that a burst of them leaves the loop time for other
// work.
//
// A handshake takes milliseconds of processor time. And once an HTTP/2 connection is full, libcurl
// before 8.0 opens another for each transfer that it has.
#pragma once

#include <holdfast/http/transfer.hpp>

namespace holdfast::http::detail {

/// Only a transfer that finds no connection counts. Its user guards it with a lock.
class handshake_line {
 public:
  bool empty() const noexcept { return newcomers_.empty() && held_.empty(); }
  void join(transfer& work) noexcept { newcomers_.push_back(work); }
  time_point next_round() const noexcept { return empty() ? time_point::max() : next_round_; }

  /// Calls `start` with each transfer that may start now, and `drive` after each few.
  template <std::invocable<transfer&> Start, std::invocable Drive>
  void admit(Start start, Drive drive) {
    if (empty()) return;
    if (left_ < in_a_round && time_point::clock::now() >= next_round_) left_ = in_a_round;
    while (left_ != 0 && !empty()) {
      std::array<transfer*, in_a_round> started{};
      for (std::size_t at = 0; at < left_ && !empty(); ++at) start(*(started[at] = &take()));
      drive();
      const auto connects = [](const transfer* each) {
        return each != nullptr && !each->was_sent();
      };
      const auto handshakes = static_cast<std::size_t>(std::ranges::count_if(started, connects));
      if (handshakes != 0) next_round_ = time_point::clock::now() + pause;
      left_ -= handshakes;
    }
    held_.splice(held_.end(), newcomers_);
  }

  /// Newcomers go first, as they may be for a server that has a connection.
  transfer& take() noexcept {
    transfer& first = newcomers_.empty() ? held_.front() : newcomers_.front();
    first.unlink();
    return first;
  }

 private:
  static constexpr std::size_t in_a_round = 8;
  static constexpr std::chrono::milliseconds pause{5};

  transfer_list newcomers_;
  transfer_list held_;
  std::size_t left_ = in_a_round;
  time_point next_round_;
};

}  // namespace holdfast::http::detail
