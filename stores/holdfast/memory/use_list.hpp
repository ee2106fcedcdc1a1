// One shard's entries in their order of use.
#pragma once

#include <holdfast/memory/entry.hpp>

#include <array>
#include <span>

namespace holdfast::detail {

class use_list {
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

 private:
  void move_touched() noexcept {
    for (memory_entry* const entry : std::span(touched_).first(std::exchange(touched_count_, 0))) {
      entries_.splice(entries_.end(), entries_, entries_.iterator_to(*entry));
    }
  }

  unsigned touched_count_ = 0;
  intrusive_list<memory_entry> entries_;
  std::array<memory_entry*, 16> touched_{};
};

}  // namespace holdfast::detail
