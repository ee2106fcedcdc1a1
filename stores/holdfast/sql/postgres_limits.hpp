// How long PostgreSQL may take over a statement, and the settings that hold the server to that.
#pragma once

#include <holdfast/time_span.hpp>

#include <algorithm>
#include <string>

namespace holdfast::detail {

struct postgres_limits {
  static constexpr std::size_t small_statement = std::size_t{32} << 10U;

  // A second more for each 4 MiB, or a large record would fail every time.
  time_span time_for(std::size_t bytes) const {
    if (bytes <= small_statement || timeout >= std::chrono::hours(24)) return timeout;
    return std::chrono::nanoseconds(timeout) + std::chrono::milliseconds(bytes >> 12U);
  }

  static std::string local(const std::string& name, std::chrono::nanoseconds limit) {
    using namespace std::chrono;
    const auto rounded = ceil<milliseconds>(std::min<nanoseconds>(limit, hours(24)));
    return "set_config('" + name + "', '" + std::to_string(rounded.count()) + "', true)";
  }

  // The limits release the locks of a client that has frozen or given up. The one for a lock ends
  // before the client's own, so that the server can say what the matter is. With stale statistics
  // the planner would gather and sort all of a key's events for each page.
  std::string settings(std::size_t bytes) const {
    return "SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::bool, " +
           local("statement_timeout", time_for(bytes)) + ", " +
           local("idle_in_transaction_session_timeout", time_for(bytes)) + ", " +
           local("lock_timeout", std::chrono::nanoseconds(timeout) - timeout / 10) +
           ", set_config('enable_bitmapscan', 'off', true)";
  }

  time_span timeout;  ///< For a small statement.
};

}  // namespace holdfast::detail
