// What all the parts of one RedisStore share: its checked options, its names and its thread.
#pragma once

#include <holdfast/redis/credentials.hpp>
#include <holdfast/redis/monitor.hpp>
#include <holdfast/redis/names.hpp>

namespace holdfast::redis_detail {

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
