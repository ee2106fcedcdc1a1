// Evicts what was least recently used.
//
// Each shard has an exact list. Entries carry a stamp from one shared counter, and eviction takes
// the oldest of all shards.
#pragma once

#include <holdfast/memory/eviction_order.hpp>

#include <array>
#include <vector>

namespace holdfast::detail {

class lru_order final : public eviction_order {
 public:
  explicit lru_order(std::size_t shards) : lists_(shards), oldest_use_(shards) {}

  /// Reads seldom write the shared counter, so the order between shards is exact only to a tick.
  void touch(std::size_t shard, memory_entry& entry) noexcept {
    use_list& list = lists_[shard];
    if (++list.reads % reads_per_tick == 0) tick_.fetch_add(1, std::memory_order_relaxed);
    entry.last_use.store(tick_.load(std::memory_order_relaxed), std::memory_order_relaxed);
    list.touch(entry);
  }

  void expect(memory_entry&, std::size_t, memory_entry*) noexcept override {}
  HOLDFAST_DECL memory_entry& victim(std::span<memory_shard> shards, const memory_entry&,
                                     const memory_entry* replaced) noexcept override;
  HOLDFAST_DECL void add(std::size_t shard, memory_entry& entry) noexcept override;
  HOLDFAST_DECL void remove(std::size_t shard, memory_entry& entry, std::size_t,
                            removal) noexcept override;

 private:
  static constexpr unsigned reads_per_tick = 64;

  /// Its shard's lock guards it.
  class alignas(64) use_list {
   public:
    /// Moving an entry writes to its two neighbours, which are seldom in the CPU's cache. So moves
    /// are made several at a time, when those misses overlap.
    void touch(memory_entry& entry) noexcept {
      touched_[touched_count_++] = &entry;
      if (touched_count_ == touched_.size()) move_touched();
    }

    /// Least recently used first.
    intrusive_list<memory_entry>& entries() noexcept {
      move_touched();
      return entries_;
    }

    unsigned reads = 0;

   private:
    void move_touched() noexcept {
      for (memory_entry* const entry :
           std::span(touched_).first(std::exchange(touched_count_, 0))) {
        entries_.splice(entries_.end(), entries_, entries_.iterator_to(*entry));
      }
    }

    unsigned touched_count_ = 0;
    intrusive_list<memory_entry> entries_;
    std::array<memory_entry*, 16> touched_{};
  };

  HOLDFAST_DECL void stamp_as_newest(memory_entry& entry) noexcept;

  std::vector<use_list> lists_;
  std::vector<std::uint64_t> oldest_use_;
  alignas(64) std::atomic<std::uint64_t> tick_{0};
};

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/memory/lru_order.ipp>
#endif
