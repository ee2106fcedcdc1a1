// What the tests of the policies share.
#pragma once

#include "support/real.hpp"

using strings = std::vector<std::string>;
inline const auto each_one = boost::test_tools::per_element();

inline std::string host_of(std::string_view key) {
  return std::string(key.substr(0, key.find('/')));
}

struct policy_rig : rig {
  /// A call on virtual time, from its start to its end.
  template <class Pipeline>
  result<int> call(const Pipeline& api, const int_task& op, std::string_view key = "k") {
    const caller& started = start(api, key, op);
    clock.run();
    return started.outcome.value();
  }

  /// Each attempt takes its own span, and gives its number; or fails, if the span is negative.
  int_task scripted(const std::vector<time_span>& spans) {
    return [this, spans](const call_info& info) {
      const time_span span = spans.at(static_cast<std::size_t>(info.attempt() - 1));
      return attempt_taking(span, info.attempt());
    };
  }

  task<int> attempt_taking(time_span span, int number) {
    ++calls;
    co_await sleep_for(std::chrono::abs(std::chrono::nanoseconds(span)));
    if (span < 0ms) throw std::runtime_error("failure " + std::to_string(number));
    co_return number;
  }

  observe_options logging() {
    return {[this](const any_event& event) {
      log.push_back(
          std::string(event.name()).append(event.kind().empty() ? "" : ":").append(event.kind()));
    }};
  }

  const int_task at_once = [this](const call_info&) -> task<int> { co_return ++calls; };
  strings log;
};
