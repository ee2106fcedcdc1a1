// Evicts what was least recently used.
//
// Each shard has an exact list. Entries carry a stamp from one shared counter, and eviction takes
// the oldest of all shards.
#pragma once

#include <holdfast/memory/eviction_order.hpp>

#include <algorithm>
#include <vector>

namespace holdfast::detail {

class lru_order final : public eviction_order {
 public:
  explicit lru_order(std::size_t shards) : oldest_use_(shards) {}

  /// Reads seldom write the shared counter, so the order between shards is exact only to a tick.
  void touch(memory_shard& shard, memory_entry& entry) noexcept override {
    if (shard.hits.value() % reads_per_tick == 0) tick_.fetch_add(1, std::memory_order_relaxed);
    entry.last_use.store(tick_.load(std::memory_order_relaxed), std::memory_order_relaxed);
    shard.uses.touch(entry);
  }

  void expect(memory_entry&, std::size_t, memory_entry*) noexcept override {}

  // `oldest_use_` holds lower bounds, so the shard with the lowest has the oldest entry once its
  // bound proves exact.
  memory_entry& victim(std::span<memory_shard> shards, const memory_entry&,
                       const memory_entry* replaced) noexcept override {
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

  void add(memory_shard& shard, memory_entry& entry) noexcept override {
    stamp_as_newest(entry);
    shard.uses.entries().push_back(entry);
  }

  void remove(memory_shard& shard, memory_entry& entry, std::size_t, removal) noexcept override {
    intrusive_list<memory_entry>& entries = shard.uses.entries();
    entries.erase(entries.iterator_to(entry));
  }

 private:
  static constexpr unsigned reads_per_tick = 64;

  void stamp_as_newest(memory_entry& entry) noexcept {
    entry.last_use.store(tick_.fetch_add(1, std::memory_order_relaxed), std::memory_order_relaxed);
  }

  std::vector<std::uint64_t> oldest_use_;
  alignas(64) std::atomic<std::uint64_t> tick_{0};
};

}  // namespace holdfast::detail
