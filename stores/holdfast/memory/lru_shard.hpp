// One lock's worth of an LruStore: a hash table of entries, and their order of use.
#pragma once

#include <holdfast/base/config.hpp>
#include <holdfast/base/intrusive_list.hpp>
#include <holdfast/base/time_span.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

namespace holdfast::detail {

struct hashed_key {
  explicit hashed_key(std::string_view key) noexcept
      : text(key), hash(std::hash<std::string_view>{}(key)) {}

  std::string_view text;
  std::size_t hash;
};

/// Small, since a hit among many keys is mostly cache misses: its dynamic type stands for its
/// value's, and it counts its own references.
struct lru_entry : plain_list_hook, pinned {
  lru_entry(std::string_view name, time_point until) : expires(until), key(name) {}
  virtual ~lru_entry() = default;

  friend void intrusive_ptr_add_ref(lru_entry* entry) noexcept { ++entry->references; }

  friend void intrusive_ptr_release(lru_entry* entry) noexcept {
    if (--entry->references == 0) delete entry;
  }

  std::uint64_t last_use = 0;
  time_point expires;
  const std::string key;
  std::atomic<std::uint32_t> references{0};
};

template <class T>
struct lru_entry_of final : lru_entry {
  lru_entry_of(std::string_view name, T&& held, time_point until)
      : lru_entry(name, until), value(std::move(held)) {}

  const T value;
};

/// Whoever removes an entry receives it, and lets it die after every lock is released.
using lru_entry_ptr = boost::intrusive_ptr<lru_entry>;

/// All its functions need `mutex` held. Aligned so that two shards share no cache line.
class alignas(64) lru_shard : pinned {
 public:
  const lru_entry_ptr* find(const hashed_key& key) const noexcept {
    const auto found = table_.find(key);
    return found != table_.end() ? &*found : nullptr;
  }

  void insert(const lru_entry_ptr& entry) {
    table_.insert(entry);
    order().push_back(*entry);
  }

  lru_entry_ptr remove(const hashed_key& key) noexcept {
    const auto found = table_.find(key);
    if (found == table_.end()) return nullptr;
    lru_entry_ptr entry = *found;
    table_.erase(found);
    order().erase(order_.iterator_to(*entry));
    return entry;
  }

  /// Moving an entry writes to its two neighbours, which are seldom in the CPU's cache. So moves
  /// are made several at a time, when those misses overlap.
  void touch(lru_entry& entry) noexcept {
    touched_[touched_count_++] = &entry;
    if (touched_count_ == touched_.size()) move_touched();
  }

  /// Least recently used first.
  intrusive_list<lru_entry>& order() noexcept {
    move_touched();
    return order_;
  }

  std::mutex mutex;
  unsigned reads = 0;

 private:
  struct hash_of {
    using is_transparent = void;
    std::size_t operator()(const hashed_key& key) const noexcept { return key.hash; }
    std::size_t operator()(const lru_entry_ptr& entry) const noexcept {
      return hashed_key(entry->key).hash;
    }
  };

  struct same_key {
    using is_transparent = void;
    bool operator()(const hashed_key& key, const lru_entry_ptr& entry) const noexcept {
      return key.text == entry->key;
    }
    bool operator()(const lru_entry_ptr& a, const lru_entry_ptr& b) const noexcept {
      return a->key == b->key;
    }
  };

  void move_touched() noexcept {
    for (lru_entry* const entry : std::span(touched_).first(std::exchange(touched_count_, 0))) {
      order_.splice(order_.end(), order_, order_.iterator_to(*entry));
    }
  }

  unsigned touched_count_ = 0;
  intrusive_list<lru_entry> order_;
  // Flat, so that a hit follows one pointer and not three.
  boost::unordered_flat_set<lru_entry_ptr, hash_of, same_key> table_;
  std::array<lru_entry*, 16> touched_{};
};

}  // namespace holdfast::detail
