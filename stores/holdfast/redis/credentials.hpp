// The password and the certificates for one connection. Both are read anew each time, since they
// rotate, and away from the Redis thread, since that can take long.
#pragma once

#include <holdfast/redis/loop.hpp>
#include <holdfast/redis/tls.hpp>

#include <memory>
#include <mutex>

namespace holdfast::redis_detail {

/// Why a connection could not be made.
struct redis_fault {
  std::string why;
  redis_error::kind kind = redis_error::kind::connection;
};

struct redis_credentials {
  std::string password{};
  std::shared_ptr<redis_tls> tls{};      ///< Null for a plain connection.
  std::optional<redis_fault> failure{};  ///< Why they could not be read.
};

/// Any thread may use it.
class credential_source : boost::noncopyable {
 public:
  /// Throws `std::invalid_argument` if the files cannot be used now.
  credential_source(const redis_options& options, const redis_address& address)
      : options_(options), address_(address) {
    if (address.uses_tls) std::ignore = redis_tls(options, address);
  }

  bool may_block() const noexcept { return address_.uses_tls || options_.password; }

  /// It can fail only if it may block.
  redis_credentials read(bool is_for_sentinel) {
    redis_credentials found{is_for_sentinel ? options_.sentinel_password : address_.password};
    if (!may_block()) return found;
    const std::lock_guard lock(mutex_);
    if (is_closed_) return {.failure = redis_fault{"closed"}};
    try {
      if (address_.uses_tls) found.tls = std::make_shared<redis_tls>(options_, address_);
    } catch (const std::exception& error) {
      return {.failure = redis_fault{error.what()}};
    }
    try {
      if (options_.password && !is_for_sentinel) found.password = options_.password();
    } catch (...) {  // Its text could hold a secret.
      return {.failure = redis_fault{"the function options.password has thrown",
                                     redis_error::kind::authentication}};
    }
    return found;
  }

  /// Waits for a `read` on another thread. The user's function is not called afterwards.
  void close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }

 private:
  const redis_options& options_;
  const redis_address& address_;
  std::recursive_mutex mutex_;  // The user's function may destroy the store.
  bool is_closed_ = false;
};

}  // namespace holdfast::redis_detail
