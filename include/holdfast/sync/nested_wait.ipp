#pragma once

#include <holdfast/sync/nested_wait.hpp>

#include <algorithm>

namespace holdfast::detail {

bool nested_wait::begin(resource_hold* inside, resource& wanted, callback hurry) {
  if (inside == nullptr) return true;
  inside_ = resource_hold::share(inside);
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

void nested_wait::end() noexcept {
  if (!inside_) return;
  const hold_ptr inside = std::move(inside_);  // Its destructor takes the lock too.
  const std::lock_guard lock(waits_mutex());
  inside->waiters_.erase(inside->waiters_.iterator_to(node_));
}

bool nested_wait::can_end() {
  while (node_.wanted != nullptr && is_full(*node_.wanted)) {
    const resource_set stuck = stuck_behind(*node_.wanted);
    if (!stuck.contains(node_.wanted)) break;
    if (!hurry_within(stuck)) return false;
  }
  return true;
}

bool nested_wait::is_full(const resource& wanted) noexcept {
  return wanted.holders_.size() >= wanted.capacity;
}

// Suspects all that `first` depends on, and then clears each that has a holder who can go on.
nested_wait::resource_set nested_wait::stuck_behind(const resource& first) {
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

bool nested_wait::hurry_within(const resource_set& stuck) {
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

}  // namespace holdfast::detail
