// A token bucket that several processes share, for `rate_limit_options.fleet`.
#pragma once

#include <holdfast/core/rebinding.hpp>
#include <holdfast/core/sleep.hpp>

namespace holdfast {

struct token_request {
  std::string_view partition;  ///< Valid until the task has ended.
  time_span interval;          ///< Between tokens.
  time_span capacity;          ///< The time in which an empty bucket fills.
  time_span max_wait;
};

struct token_grant {
  bool is_granted = false;  ///< False, with nothing taken, if the wait is beyond `max_wait`.
  time_span wait;           ///< Until the token is there.

  /// The tokens that the bucket has granted to all processes, with this one. It may begin again
  /// from 1. With zero, a process takes its share to be its part of the whole rate.
  std::int64_t count = 0;
};

class shared_bucket : detail::pinned {
 public:
  virtual ~shared_bucket() = default;

  /// Reserves the next token. It throws if it cannot tell.
  virtual task<token_grant> reserve(token_request request) = 0;
};

}  // namespace holdfast
