// Evicts what was least recently used.
//
// Each shard has an exact list. Entries carry a stamp from one shared counter, and eviction takes
// the oldest of all shards.
#pragma once

#include <holdfast/memory/eviction_order.hpp>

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
  memory_entry& victim(std::span<memory_shard> shards, const memory_entry&,
                       const memory_entry* replaced) noexcept override;
  void add(memory_shard& shard, memory_entry& entry) noexcept override;
  void remove(memory_shard& shard, memory_entry& entry, std::size_t, removal) noexcept override;

 private:
  static constexpr unsigned reads_per_tick = 64;

  void stamp_as_newest(memory_entry& entry) noexcept;

  std::vector<std::uint64_t> oldest_use_;
  alignas(64) std::atomic<std::uint64_t> tick_{0};
};

}  // namespace holdfast::detail
