// Finds the wait that would close a cycle, among shared runs, permits and workers alike.
//
// A hold is stuck if a wait inside it is; a wait is stuck if every hold on its resource is. Only a
// new wait can make that so, and then it is the one to be refused.
#pragma once

#include <holdfast/core/lineage.hpp>

#include <algorithm>
#include <unordered_set>
#include <vector>

namespace holdfast::detail {

/// A wait for a resource. Outside every hold it costs nothing, as nobody waits for it in turn.
class nested_wait : pinned {
  using waiter = lineage::waiter;

 public:
  nested_wait() = default;
  ~nested_wait() { end(); }

  /// False, with nothing begun, if the wait could never end. A wait with `hurry` can be served
  /// out of turn: that is called, under a lock, in place of refusing any wait in its cycle.
  bool begin(lineage* inside, resource& wanted, callback hurry = {}) {
    if (inside == nullptr) return true;
    inside_ = lineage::hold(inside);
    {
      const std::lock_guard lock(waits_mutex());
      inside->link();
      node_.wanted = &wanted;
      node_.hurry = hurry;
      inside->waiters_.push_back(node_);
      if (can_end()) return true;
    }
    end();
    return false;
  }

  void end() noexcept {
    if (!inside_) return;
    const lineage_ptr inside = std::move(inside_);  // Its destructor takes the lock too.
    const std::lock_guard lock(waits_mutex());
    inside->waiters_.erase(inside->waiters_.iterator_to(node_));
  }

 private:
  using resource_set = std::unordered_set<const resource*>;

  bool can_end() {
    while (node_.wanted != nullptr && is_full(*node_.wanted)) {
      const resource_set stuck = stuck_behind(*node_.wanted);
      if (!stuck.contains(node_.wanted)) break;
      if (!hurry_within(stuck)) return false;
    }
    return true;
  }

  static bool is_full(const resource& wanted) noexcept {
    return wanted.holders_.size() >= wanted.capacity;
  }

  /// Whether `test` holds for a wait inside `hold`, at any depth.
  template <std::predicate<waiter&> Test>
  static bool any_wait(lineage& hold, Test test) {
    for (std::vector<lineage*> left{&hold}; !left.empty();) {
      lineage& next = *left.back();
      left.pop_back();
      for (waiter& each : next.waiters_) {
        if (each.wanted != nullptr && test(each)) return true;
      }
      for (lineage& each : next.inner_) left.push_back(&each);
    }
    return false;
  }

  // Suspects all that `first` depends on, and then clears each that has a holder who can go on.
  static resource_set stuck_behind(const resource& first) {
    resource_set suspects{&first};
    std::vector<const resource*> found{&first};
    for (std::size_t next = 0; next < found.size(); ++next) {
      for (const resource::holder& holder : found[next]->holders_) {
        bool waits_for_suspect = false;
        any_wait(*holder.hold, [&](const waiter& each) {
          if (!is_full(*each.wanted)) return false;
          waits_for_suspect = true;
          if (suspects.insert(each.wanted).second) found.push_back(each.wanted);
          return false;
        });
        if (!waits_for_suspect) break;
      }
    }
    const auto is_stuck = [&](const resource::holder& holder) {
      return any_wait(*holder.hold,
                      [&](const waiter& each) { return suspects.contains(each.wanted); });
    };
    for (std::size_t before = 0; std::exchange(before, suspects.size()) != suspects.size();) {
      for (auto each = found.rbegin(); each != found.rend(); ++each) {
        if (!std::ranges::all_of((*each)->holders_, is_stuck)) suspects.erase(*each);
      }
    }
    return suspects;
  }

  /// False if there is no wait to hurry.
  static bool hurry_within(const resource_set& stuck) {
    bool has_hurried = false;
    const auto hurry = [&](waiter& each) {
      if (!each.hurry || !stuck.contains(each.wanted)) return false;
      each.wanted = nullptr;
      each.hurry();
      has_hurried = true;
      return false;
    };
    for (const resource* each : stuck) {
      for (const resource::holder& holder : each->holders_) any_wait(*holder.hold, hurry);
    }
    return has_hurried;
  }

  lineage_ptr inside_;
  waiter node_;
};

}  // namespace holdfast::detail
