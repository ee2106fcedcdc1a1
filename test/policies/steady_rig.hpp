// Calls that keep arriving whatever becomes of them, on virtual time.
#pragma once

#include "policy_rig.hpp"

struct steady_rig : policy_rig {
  /// Calls `arrive(n)` every `gap` for `span`. Calls may still be in flight afterwards.
  void keep_arriving(time_span gap, time_span span, const std::function<void(int)>& arrive) {
    for (int n = 0; n < span / gap; ++n) {
      arrive(n);
      clock.advance(gap);
    }
  }

  /// The successes that came in a stretch of time.
  std::ptrdiff_t successes(time_span from, time_span to) const {
    return std::ranges::count_if(callers, [&](const caller& each) {
      return each.ended_at_ms >= in_ms(from) && each.ended_at_ms < in_ms(to) && each.outcome->ok();
    });
  }

  /// Stops the caller that came `behind` calls before the latest.
  void hang_up(std::size_t behind) {
    if (callers.size() > behind) cancel(callers[callers.size() - 1 - behind]);
  }
};
