#pragma once

#include <holdfast/memory/lru_order.hpp>

#include <algorithm>

namespace holdfast::detail {

// `oldest_use_` holds lower bounds, so the shard with the lowest has the oldest entry once its
// bound proves exact.
memory_entry& lru_order::victim(std::span<memory_shard> shards, const memory_entry&,
                                const memory_entry* replaced) noexcept {
  while (true) {
    const auto bound = std::min_element(oldest_use_.begin(), oldest_use_.end());
    memory_shard& shard = shards[static_cast<std::size_t>(bound - oldest_use_.begin())];
    const std::lock_guard lock(shard.mutex);
    intrusive_list<memory_entry>& entries = shard.uses.entries();
    if (entries.empty()) {
      *bound = tick_.load() + 1;
      continue;
    }
    memory_entry& oldest = entries.front();
    if (&oldest == replaced) {
      stamp_as_newest(oldest);
      shard.uses.touch(oldest);
    } else if (oldest.last_use <= *bound) {
      if (&oldest != &entries.back()) *bound = std::next(entries.begin())->last_use;
      return oldest;
    }
    *bound = shard.uses.entries().front().last_use;
  }
}

void lru_order::add(memory_shard& shard, memory_entry& entry) noexcept {
  stamp_as_newest(entry);
  shard.uses.entries().push_back(entry);
}

void lru_order::remove(memory_shard& shard, memory_entry& entry, std::size_t, removal) noexcept {
  intrusive_list<memory_entry>& entries = shard.uses.entries();
  entries.erase(entries.iterator_to(entry));
}

void lru_order::stamp_as_newest(memory_entry& entry) noexcept {
  entry.last_use.store(tick_.fetch_add(1, std::memory_order_relaxed), std::memory_order_relaxed);
}

}  // namespace holdfast::detail
