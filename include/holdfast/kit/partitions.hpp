// A policy's state, for the whole pipeline or for each partition of its keys, in bounded memory.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/core/context.hpp>

#include <list>
#include <unordered_map>

namespace holdfast {

/// Names the partition of a key: its host, say.
using partition_function = std::function<std::string(std::string_view key)>;

/// To make room it forgets a partition that was not used lately, is not held, and whose
/// `is_at_rest(now)`, if it has one, agrees. If it finds none, the newcomer uses `whole()`.
template <class State>
class partitions : detail::pinned {
 public:
  using state_ptr = std::shared_ptr<State>;
  using maker = std::function<state_ptr(const std::string& name)>;

  partitions(partition_function name_of, std::size_t max_count, maker make)
      : name_of_(std::move(name_of)),
        max_count_(max_count),
        make_(std::move(make)),
        whole_(make_({})) {}

  /// It owns nothing, so that a call pays for no count.
  state_ptr whole() const noexcept { return {state_ptr(), whole_.get()}; }

  state_ptr of(const context& ctx) {
    return name_of_ ? use(name_of_(ctx.key()), ctx.env()) : whole();
  }

  /// Null if it has no state. With no partition function, any name is the whole.
  state_ptr find(std::string_view name) const {
    if (!name_of_) return whole();
    const std::lock_guard lock(mutex_);
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second->state : nullptr;
  }

  /// For an operator's order, which is obeyed even past the limit.
  state_ptr find_or_add(std::string_view name) {
    if (!name_of_) return whole();
    const std::lock_guard lock(mutex_);
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second->state : add(std::string(name));
  }

  std::vector<state_ptr> all() const {
    std::vector<state_ptr> states{whole()};
    const std::lock_guard lock(mutex_);
    for (const entry& each : order_) states.push_back(each.state);
    return states;
  }

 private:
  struct entry {
    std::string name;
    state_ptr state;
  };

  state_ptr use(const std::string& name, const environment& env) {
    const std::lock_guard lock(mutex_);
    if (const auto found = by_name_.find(name); found != by_name_.end()) {
      order_.splice(order_.end(), order_, found->second);
      return found->second->state;
    }
    return order_.size() < max_count_ || make_room(env.now()) ? add(name) : whole();
  }

  state_ptr add(const std::string& name) {
    std::list<entry> added{{name, make_(name)}};
    by_name_.emplace(added.front().name, added.begin());
    order_.splice(order_.end(), added);
    return order_.back().state;
  }

  // Those that must stay go to the back, so the next search looks at others.
  bool make_room(time_point now) {
    constexpr std::size_t most_tries = 16;
    for (std::size_t tries = std::min(most_tries, order_.size()); tries != 0; --tries) {
      if (may_forget(order_.front().state, now)) {
        by_name_.erase(order_.front().name);
        order_.pop_front();
        return true;
      }
      order_.splice(order_.end(), order_, order_.begin());
    }
    return false;
  }

  static bool may_forget(const state_ptr& state, time_point now) {
    if (state.use_count() != 1) return false;
    if constexpr (requires { state->is_at_rest(now); }) return state->is_at_rest(now);
    return true;
  }

  const partition_function name_of_;
  const std::size_t max_count_;
  const maker make_;
  const state_ptr whole_;
  mutable std::mutex mutex_;
  std::list<entry> order_;  // Least recently used first.
  std::unordered_map<std::string_view, typename std::list<entry>::iterator> by_name_;
};

}  // namespace holdfast
