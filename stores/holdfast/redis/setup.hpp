// What all the parts of one RedisStore share: its checked options, its names and its counters.
#pragma once

#include <holdfast/gauge.hpp>
#include <holdfast/policy.hpp>
#include <holdfast/redis/credentials.hpp>
#include <holdfast/redis/names.hpp>

namespace holdfast::redis_detail {

/// Counts a store's connections and failures, and calls its hook.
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

class redis_setup : boost::noncopyable {
 public:
  explicit redis_setup(const redis_options& given)
      : options(checked(given)),
        address(given.url),
        names(given.prefix, address.database.value_or(0)),
        monitor(given),
        credentials(options, address) {
    if (given.password && !address.password.empty()) {
      redis_address::refuse(
          "has a password, and so has options.password: give only one. A user name with no "
          "password is written redis://user:@host");
    }
    if (!address.uses_tls && !(given.ca_file + given.cert_file + given.key_file).empty()) {
      redis_address::refuse(
          "is not rediss://, so ca_file, cert_file and key_file would be ignored");
    }
    if (!address.has_sentinels && !(given.sentinel_user + given.sentinel_password).empty()) {
      redis_address::refuse(
          "is not redis+sentinel://, so sentinel_user and sentinel_password would be ignored");
    }
  }

  asio::io_context& loop() const noexcept { return loop_; }

  /// Whether this is the child of a fork, which has no such thread.
  bool is_inherited() const noexcept { return process_.is_inherited(); }

  const redis_options options;
  const redis_address address;
  const redis_names names;
  redis_monitor monitor;
  credential_source credentials;
  std::atomic<std::int64_t> leases{0};  ///< Those that are held, or wanted.

 private:
  static redis_options checked(redis_options given) {
    const std::string of = "RedisStore::options.";
    require_positive(of + "timeout", given.timeout);
    if (given.lease < std::chrono::milliseconds(10)) {
      throw std::invalid_argument("holdfast: " + of + "lease must be at least 10ms, but is " +
                                  to_string(given.lease));
    }
    require_not_negative(of + "max_lease_wait", given.max_lease_wait);
    require_positive(of + "max_value_size", given.max_value_size);
    require_positive(of + "max_pending", given.max_pending);
    if (given.max_pending_bytes <= given.max_value_size) {
      throw std::invalid_argument("holdfast: " + of +
                                  "max_pending_bytes must be more than max_value_size, but is " +
                                  std::to_string(given.max_pending_bytes));
    }
    require_positive(of + "connect_timeout", given.connect_timeout);
    require_positive(of + "reconnect_delay", given.reconnect_delay);
    require_positive(of + "max_reconnect_delay", given.max_reconnect_delay);
    return given;
  }

  const process_mark process_;
  asio::io_context& loop_ = redis_loop();
};

using redis_setup_ptr = std::shared_ptr<redis_setup>;

}  // namespace holdfast::redis_detail
