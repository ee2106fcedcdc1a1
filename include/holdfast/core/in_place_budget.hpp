// Rations going on in place, where a trip through the loop is due, so that the loop gets its turn
// and the stack unwinds.
#pragma once

#include <holdfast/base/config.hpp>

namespace holdfast::detail {

class in_place_budget {
 public:
  static bool spend() noexcept {
    if (left() == 0) return false;
    --left();
    return true;
  }

  /// For a handler that has come through the loop.
  static void renew() noexcept { left() = allowance; }

 private:
  static constexpr int allowance = 64;

  HOLDFAST_PER_THREAD static int& left() noexcept {
    thread_local constinit int count = allowance;
    return count;
  }
};

}  // namespace holdfast::detail
