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
    const auto shard = static_cast<std::size_t>(bound - oldest_use_.begin());
    const std::lock_guard lock(shards[shard].mutex);
    intrusive_list<memory_entry>& entries = lists_[shard].entries();
    if (entries.empty()) {
      *bound = tick_.load() + 1;
      continue;
    }
    memory_entry& oldest = entries.front();
    if (&oldest == replaced) {
      stamp_as_newest(oldest);
      lists_[shard].touch(oldest);
    } else if (oldest.last_use <= *bound) {
      return oldest;
    }
    *bound = lists_[shard].entries().front().last_use;
  }
}

void lru_order::add(std::size_t shard, memory_entry& entry) noexcept {
  stamp_as_newest(entry);
  lists_[shard].entries().push_back(entry);
}

void lru_order::remove(std::size_t shard, memory_entry& entry, std::size_t, removal why) noexcept {
  intrusive_list<memory_entry>& entries = lists_[shard].entries();
  entries.erase(entries.iterator_to(entry));
  if (why == removal::evicted && !entries.empty()) oldest_use_[shard] = entries.front().last_use;
}

void lru_order::stamp_as_newest(memory_entry& entry) noexcept {
  entry.last_use.store(tick_.fetch_add(1, std::memory_order_relaxed), std::memory_order_relaxed);
}

}  // namespace holdfast::detail
