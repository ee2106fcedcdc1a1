// For how long a cache keeps what, and when it loads again. See docs/caching.md.
#pragma once

#include <holdfast/base/awaited_temporary.hpp>
#include <holdfast/base/option_function.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/failure.hpp>

#include <boost/describe/class.hpp>

#include <optional>

namespace holdfast {

struct cache_options {
  time_span ttl{};
  time_span stale_if_error{};         ///< How long past its TTL a value stands in for a failure.
  time_span refresh_after = forever;  ///< Past this age one caller reloads, and the others hit.
  double ttl_jitter = 0;  ///< Shortens `ttl` and `refresh_after` at random, by up to this part.
  bool refresh_in_background = false;  ///< With an owned operation, nobody waits for a refresh.
  time_span refresh_retry_after{};     ///< After a failed refresh, the old value serves this long.

  /// How long a failure is kept. Nothing, or zero, for one that is not.
  option_function<std::optional<time_span>(const failure&)> failure_ttl{};
};
BOOST_DESCRIBE_STRUCT(cache_options, (),
                      (ttl, stale_if_error, refresh_after, ttl_jitter, refresh_in_background,
                       refresh_retry_after))

inline cache_options completed_from(cache_options given, const cache_options& in_force) {
  if (!given.failure_ttl) given.failure_ttl = in_force.failure_ttl;
  return given;
}

template <>
inline constexpr bool detail::survives_twins<cache_options> = true;

namespace detail {

inline void check_cache_options(const cache_options& given) {
  require_positive("cache_options.ttl", given.ttl);
  require_not_negative("cache_options.stale_if_error", given.stale_if_error);
  require_positive("cache_options.refresh_after", given.refresh_after);
  if (given.refresh_after != forever && given.refresh_after >= given.ttl) {
    refuse("cache_options.refresh_after", "less than ttl", to_text(given.refresh_after));
  }
  require_between("cache_options.ttl_jitter", given.ttl_jitter, 0, 1);
  require_not_negative("cache_options.refresh_retry_after", given.refresh_retry_after);
}

}  // namespace detail
}  // namespace holdfast
