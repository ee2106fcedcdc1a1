// One lock's worth of a memory store: a hash table, and a search for its expired entries that can
// stop and go on later.
#pragma once

#include <holdfast/memory/use_list.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <algorithm>
#include <mutex>

namespace holdfast::detail {

/// A count that is written under some lock, and read without it.
class locked_count {
 public:
  void add_one() noexcept { count_.store(value() + 1, std::memory_order_relaxed); }
  std::uint64_t value() const noexcept { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> count_{0};
};

/// Whoever changes the table holds both `mutex` and the store's lock for writers, so either is
/// enough to read it. Aligned so that two shards share no cache line.
class alignas(64) memory_shard : pinned {
 public:
  /// A small store has one, which keeps its order exact and its overhead low.
  static constexpr std::size_t count_for(std::size_t max_size) noexcept {
    return max_size <= 1024 ? 1 : 64;
  }

  HOLDFAST_HOT memory_entry* find(const hashed_key& key) const noexcept {
    const auto found = table_.find(key);
    return found != table_.end() ? found->entry.get() : nullptr;
  }

  std::size_t size() const noexcept { return table_.size(); }

  /// Its key must be absent.
  void insert(const memory_entry_ptr& entry) {
    const bool rehashes = table_.size() >= table_.max_load();
    const memory_entry* const next =
        rehashes && !is_between_passes() ? cursor_->entry.get() : nullptr;
    table_.insert(slot{entry});
    note_expiry(entry->expires);
    if (!rehashes) return;
    // The pass goes on, since frequent rehashes would starve one that began again. It may now miss
    // entries, so it cannot raise the bound.
    cursor_ = next != nullptr ? table_.find(hashed_key(next->key())) : table_.end();
    earliest_of_pass_ = earliest_;
  }

  // These give the entry that had the key, which must be present.

  memory_entry_ptr replace(const hashed_key& key, memory_entry_ptr entry) noexcept {
    note_expiry(entry->expires);
    return std::exchange(table_.find(key)->entry, std::move(entry));
  }

  memory_entry_ptr remove(const hashed_key& key) noexcept {
    const table::const_iterator found = table_.find(key);
    if (found == cursor_) advance();
    memory_entry_ptr entry = std::move(found->entry);
    table_.erase(found);
    return entry;
  }

  /// `visit` may remove the entry that it is given.
  template <std::invocable<memory_entry&> Visit>
  void for_each(Visit visit) {
    for (auto each = table_.begin(); each != table_.end();) visit(*(each++)->entry);
  }

  void set_expiry(memory_entry& entry, time_point expires) noexcept {
    entry.expires = expires;
    note_expiry(expires);
  }

  bool may_have_expired(time_point now) const noexcept { return earliest_ <= now; }

  /// One step of the search. Gives the entry there if it has expired, for the caller to remove.
  memory_entry* search(time_point now) noexcept {
    if (is_between_passes()) {
      cursor_ = table_.begin();
      earliest_of_pass_ = time_point::max();
    }
    if (table_.empty()) {
      earliest_ = time_point::max();
      return nullptr;
    }
    memory_entry& entry = *cursor_->entry;
    const bool has_expired = entry.expires <= now;
    if (!has_expired) note_expiry(entry.expires);
    advance();
    return has_expired ? &entry : nullptr;
  }

  /// The search has reached the end of the table, and its next step starts again.
  bool is_between_passes() const noexcept { return cursor_ == table_.end(); }

  /// Gives back the memory of a table that is nearly empty. Only between passes.
  void shrink() {
    if (table_.bucket_count() / 8 <= std::max<std::size_t>(table_.size(), 8)) return;
    table_.rehash(0);
    cursor_ = table_.end();
  }

  std::mutex mutex;
  // What a hit writes begins on the mutex's cache line, which the reader has taken anyway.
  locked_count hits;
  use_list uses;  ///< For an order of eviction that keeps a list for each shard.
  locked_count misses;

 private:
  struct slot {
    mutable memory_entry_ptr entry;  // Another entry with the same key may take its place.
  };

  struct hash_of {
    using is_transparent = void;
    std::size_t operator()(const hashed_key& key) const noexcept { return key.hash; }
    std::size_t operator()(const slot& held) const noexcept {
      return hashed_key(held.entry->key()).hash;
    }
  };

  struct same_key {
    using is_transparent = void;
    HOLDFAST_HOT bool operator()(const hashed_key& key, const slot& held) const noexcept {
      return key.is(held.entry->key());
    }
    bool operator()(const slot& a, const slot& b) const noexcept {
      return a.entry->key() == b.entry->key();
    }
  };

  // Flat, so that a hit follows one pointer and not three.
  using table = boost::unordered_flat_set<slot, hash_of, same_key>;

  void note_expiry(time_point expires) noexcept {
    earliest_ = std::min(earliest_, expires);
    earliest_of_pass_ = std::min(earliest_of_pass_, expires);
  }

  void advance() noexcept {
    if (++cursor_ == table_.end()) earliest_ = earliest_of_pass_;
  }

  alignas(64) table table_;
  table::const_iterator cursor_ = table_.end();
  time_point earliest_ = time_point::max();          // No entry expires before it.
  time_point earliest_of_pass_ = time_point::max();  // The same, of those behind the cursor.
};

}  // namespace holdfast::detail
