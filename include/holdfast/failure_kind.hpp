// What a failure's code says of it, so that the policies treat it rightly with no predicate.
#pragma once

#include <holdfast/events.hpp>
#include <holdfast/failure.hpp>

#include <optional>

namespace holdfast {

/// A base of the object of a failure that has a kind, or is `errc::not_ready`: the least delay that
/// the upstream asks for before the next attempt. With `forever` it wants none.
struct server_delay {
  std::optional<time_span> retry_after{};
  bool is_for_one_replica = false;  ///< So an attempt on another need not wait for it.
};

/// Nothing if its code has no kind.
std::optional<failure_kind> failure_kind_of(const failure& error) noexcept;

/// What `retry` does by default: all but a cancellation, an open breaker, and a kind that says
/// that another attempt would end the same way.
bool is_worth_retrying(const failure& error) noexcept;

/// What a breaker counts by default. With `not_ready` and `journal_conflict` the upstream works,
/// though another attempt may do better.
bool blames_upstream(const failure& error) noexcept;

namespace detail {

inline const server_delay* delay_asked_in(const failure& error) noexcept {
  return failure_kind_of(error) || error.code() == errc::not_ready ? error.as<server_delay>()
                                                                   : nullptr;
}

}  // namespace detail

/// Nothing if the next attempt can go to another replica than the one that the delay is for.
std::optional<time_span> server_delay_of(const failure& error) noexcept;

}  // namespace holdfast
