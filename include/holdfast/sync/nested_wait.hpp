// Finds the wait that would close a cycle, among shared runs, permits and workers alike.
//
// A hold is stuck if a wait inside it is; a wait is stuck if every hold on its resource is. Only a
// new wait can make that so, and then it is the one to be refused.
#pragma once

#include <holdfast/core/resource_hold.hpp>

#include <algorithm>
#include <unordered_set>
#include <vector>

namespace holdfast::detail {

/// A wait for a resource. Outside every hold it costs nothing, as nobody waits for it in turn.
class nested_wait : pinned {
  using waiter = resource_hold::waiter;

 public:
  nested_wait() = default;
  ~nested_wait() { end(); }

  /// False, with nothing begun, if the wait could never end. A wait with `hurry` can be served
  /// out of turn: that is called, under a lock, in place of refusing any wait in its cycle.
  bool begin(resource_hold* inside, resource& wanted, callback hurry = {});
  void end() noexcept;

 private:
  using resource_set = std::unordered_set<const resource*>;

  bool can_end();
  static bool is_full(const resource& wanted) noexcept;

  /// Whether `test` holds for a wait inside `hold`, at any depth.
  template <std::predicate<waiter&> Test>
  static bool any_wait(resource_hold& hold, Test test) {
    for (std::vector<resource_hold*> left{&hold}; !left.empty();) {
      resource_hold& next = *left.back();
      left.pop_back();
      for (waiter& each : next.waiters_) {
        if (each.wanted != nullptr && test(each)) return true;
      }
      for (resource_hold& each : next.inner_) left.push_back(&each);
    }
    return false;
  }

  static resource_set stuck_behind(const resource& first);

  /// False if there is no wait to hurry.
  static bool hurry_within(const resource_set& stuck);

  hold_ptr inside_;
  waiter node_;
};

}  // namespace holdfast::detail
