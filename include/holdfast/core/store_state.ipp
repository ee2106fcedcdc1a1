#pragma once

#include <holdfast/core/store_state.hpp>

#include <map>

namespace holdfast {

std::shared_ptr<store_state> store_state::of_store(const void* store) {
  struct directory {
    std::mutex mutex;
    std::map<const void*, std::weak_ptr<store_state>> states;
  };
  static directory& all = *new directory;
  struct listed_state : store_state {
    explicit listed_state(const void* of) noexcept : store(of) {}
    ~listed_state() {
      const std::lock_guard lock(all.mutex);
      const auto entry = all.states.find(store);
      if (entry != all.states.end() && entry->second.expired()) all.states.erase(entry);
    }
    const void* store;
  };

  if (store == nullptr) return std::make_shared<store_state>();
  const std::lock_guard lock(all.mutex);
  std::weak_ptr<store_state>& entry = all.states[store];
  std::shared_ptr<store_state> state = entry.lock();
  if (!state) entry = state = std::make_shared<listed_state>(store);
  return state;
}

}  // namespace holdfast
