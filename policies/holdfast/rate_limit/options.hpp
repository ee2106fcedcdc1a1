// How many calls a rate limit allows, and for whom.
#pragma once

#include <holdfast/core/partitions.hpp>
#include <holdfast/core/policy.hpp>
#include <holdfast/shared_bucket.hpp>

namespace holdfast {

struct rate_limit_options {
  int calls = 0;  ///< Required.
  time_span per = std::chrono::seconds(1);
  time_span max_wait{};
  partition_function partition{};
  std::size_t max_partitions = 1'000'000;

  /// Makes it one limit for several processes, as `RedisRateLimit` does.
  std::shared_ptr<shared_bucket> fleet{};

  /// This process's own limit while `fleet` fails: the share that it had, unless set. Zero refuses
  /// every call.
  std::optional<int> calls_without_fleet{};
  call_partition_function partition_by{};  ///< In place of `partition`, to see the whole call.
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(rate_limit_options, (),
                      (calls, per, max_wait, max_partitions, calls_without_fleet))

inline rate_limit_options completed_from(rate_limit_options given,
                                         const rate_limit_options& in_force) {
  if (!given.fleet) given.fleet = in_force.fleet;
  return given;
}

namespace detail {

/// Of this process's own bucket.
struct token_pace {
  time_span interval;  ///< Between tokens.
  time_span capacity;  ///< The time in which it fills.
  bool is_shared;      ///< The bucket keeps to this process's share of that pace.
};

/// Throws for a bad option.
inline token_pace pace_in(const rate_limit_options& given) {
  const std::string of = "rate_limit_options.";
  require_positive(of + "calls", given.calls);
  require_between(of + "per", given.per, std::chrono::nanoseconds(given.calls),
                  std::chrono::years(10));
  require_not_negative(of + "max_wait", given.max_wait);
  require_partitioning(of, given);
  require_between(of + "calls_without_fleet", given.calls_without_fleet.value_or(0), 0,
                  given.calls);
  if (!given.fleet && given.calls_without_fleet) {
    throw std::invalid_argument("holdfast: " + of + "calls_without_fleet needs a fleet");
  }
  const int calls = std::max(given.calls_without_fleet.value_or(given.calls), 1);
  return {given.per / calls, given.per / calls * calls, given.fleet && !given.calls_without_fleet};
}

}  // namespace detail
}  // namespace holdfast
