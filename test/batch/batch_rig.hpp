// Scripted operations for batches, on virtual time.
#pragma once

#include <holdfast/batch.hpp>

#include "support/real.hpp"

using int_awaitable = std::function<asio::awaitable<int>()>;
using int_function = std::function<int(const std::stop_token&)>;

/// "1 2 !" for two values and a failure.
inline std::string shown(const std::vector<result<int>>& results) {
  std::string text;
  for (const result<int>& each : results) {
    text += (text.empty() ? "" : " ") + (each ? std::to_string(*each) : "!");
  }
  return text;
}

struct batch_rig : rig {
  /// Fails that many times, then gives `value`. Each call takes 10 ms.
  static int_task flaky(int failures, int value) {
    return [failures, value](const call_info& info) -> task<int> {
      co_await sleep_for(10ms);
      if (info.attempt() <= failures) throw std::runtime_error(std::to_string(info.attempt()));
      co_return value;
    };
  }

  /// Takes `span` whether it is stopped or not, and counts itself when it ends.
  int_task stubborn(time_span span) {
    return [this, span](const call_info&) -> task<int> {
      co_await shielded(sleep_for(span));
      co_return ++ended;
    };
  }

  const environment env = clock.env();
  int ended = 0;
};
