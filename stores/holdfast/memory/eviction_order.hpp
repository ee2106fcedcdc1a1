// What one memory store does differently from another: choosing what to evict.
#pragma once

#include <holdfast/memory/shard.hpp>

#include <span>

namespace holdfast::detail {

enum class removal : unsigned char {
  evicted,   ///< To make room.
  outdated,  ///< It expired or was erased, so its key may well come back.
  forgotten  ///< It was replaced, or the store was cleared.
};

/// The store calls these with its lock for writers held. Where it gives the entry's shard, it
/// holds that shard's lock too.
class eviction_order : pinned {
 public:
  virtual ~eviction_order() = default;

  /// Records a hit. Only the shard's lock is held for this.
  virtual void touch(memory_shard& shard, memory_entry& entry) noexcept = 0;

  /// Comes before room is made for `newcomer`. `replaced` has its key, or is null.
  virtual void expect(memory_entry& newcomer, std::size_t hash,
                      memory_entry* replaced) noexcept = 0;

  /// What to evict for `newcomer`: never `replaced`, besides which the store has some entry.
  virtual memory_entry& victim(std::span<memory_shard> shards, const memory_entry& newcomer,
                               const memory_entry* replaced) noexcept = 0;

  virtual void add(memory_shard& shard, memory_entry& entry) noexcept = 0;
  virtual void remove(memory_shard& shard, memory_entry& entry, std::size_t hash,
                      removal why) noexcept = 0;
};

}  // namespace holdfast::detail
