// Counts a RedisStore's connections and failures, and calls its hook.
#pragma once

#include <holdfast/gauge.hpp>
#include <holdfast/policy.hpp>
#include <holdfast/redis_options.hpp>

#include <array>
#include <atomic>

namespace holdfast::redis_detail {

class redis_monitor {
 public:
  explicit redis_monitor(const redis_options& options) : hook_(options.on_error) {}

  void connected() noexcept { ++connections_; }

  void report(const redis_error& error, std::string_view key = {}) noexcept {
    ++failures_[static_cast<std::size_t>(error.why())];
    if (!is_muted_) call_hook(hook_, error, key);
  }

  void mute() noexcept { is_muted_ = true; }

  redis_counters counters() const noexcept {
    using enum redis_error::kind;
    const auto of = [this](redis_error::kind why) -> std::uint64_t {
      return failures_[static_cast<std::size_t>(why)];
    };
    return {connections_,   of(connection), of(authentication),   of(unavailable),    of(timeout),
            of(queue_full), of(rejected),   of(unreadable_value), of(oversized_value)};
  }

  void read_gauges(const gauge_reader& read) const {
    static constexpr std::array<std::string_view, kinds> names{
        "connection", "authentication", "unavailable",      "timeout",
        "queue_full", "rejected",       "unreadable_value", "oversized_value"};
    read({"redis_connections_total", "Connections that were made.",
          static_cast<double>(connections_)});
    for (std::size_t at = 0; at < kinds; ++at) {
      read({"redis_failures_total", "Failures, by redis_error::kind.",
            static_cast<double>(failures_[at]), "kind", names[at]});
    }
  }

 private:
  static constexpr auto kinds = static_cast<std::size_t>(redis_error::kind::oversized_value) + 1;

  decltype(redis_options::on_error) hook_;
  std::atomic<bool> is_muted_{false};
  std::atomic<std::uint64_t> connections_{0};
  std::array<std::atomic<std::uint64_t>, kinds> failures_{};
};

}  // namespace holdfast::redis_detail
