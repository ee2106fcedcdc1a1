// An in-memory store that evicts what was least recently used.
//
// Up to 1,024 entries it is one exact list. A larger store is split into shards, so that readers
// rarely meet; entries carry a stamp from one shared counter, and eviction takes the oldest of all
// shards. No copy or destructor of a value runs under a lock.
#pragma once

#include <holdfast/base/gauge.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/memory/lru_shard.hpp>
#include <holdfast/runtime/repeating_chore.hpp>

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

namespace holdfast {

inline constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

class LruStore : detail::pinned {
 public:
  static constexpr bool in_memory = true;
  static constexpr std::size_t unbounded = holdfast::unbounded;

  struct options {
    std::size_t max_size = 10'000;
    /// How often expired entries are swept. Without it they go when they are read or evicted.
    std::optional<time_span> cleanup_interval{};
  };

  LruStore() : LruStore(options{}) {}

  HOLDFAST_DECL explicit LruStore(const options& given, const environment& env = {});

  /// A copy of the value, if it is a `T` and has not expired. Refreshes its recency.
  template <std::copy_constructible T>
  std::optional<T> get(std::string_view key) {
    const detail::hashed_key hashed(key);
    detail::lru_shard& shard = shard_of(hashed);
    detail::lru_entry_ptr held;  // Declared before the lock, so released after it.
    {
      const std::lock_guard lock(shard.mutex);
      const detail::lru_entry_ptr* found = shard.find(hashed);
      if (found == nullptr) return std::nullopt;
      detail::lru_entry& entry = **found;
      if (env_.passed(entry.expires)) [[unlikely]] {
        held = remove(shard, hashed);
        return std::nullopt;
      }
      if (typeid(entry) != typeid(detail::lru_entry_of<T>)) return std::nullopt;
      touch(shard, entry);
      if constexpr (std::is_trivially_copy_constructible_v<T> && sizeof(T) <= 64) {
        return value_in<T>(entry);
      }
      held = *found;
    }
    return value_in<T>(*held);
  }

  /// Replaces any value of `key`. Throws `std::invalid_argument` for a bad key or TTL.
  template <std::copy_constructible T>
  void set(std::string_view key, T value, time_span ttl = forever) {
    require_key(key);
    require_positive("the TTL", ttl);
    insert(new detail::lru_entry_of<T>(key, std::move(value), later(env_.now(), ttl)));
  }

  /// Whether there was a value that had not expired.
  HOLDFAST_DECL bool erase(std::string_view key);
  HOLDFAST_DECL bool contains(std::string_view key) const;

  void clear() { remove_expiring_by(time_point::max()); }

  /// Counts expired entries until they are removed.
  std::size_t size() const noexcept { return size_; }

  void read_gauges(const gauge_reader& read) const {
    read({"cache_entries", "Values in memory.", static_cast<double>(size_)});
    read({"cache_evictions_total", "Values that were removed to make room.",
          static_cast<double>(evictions_)});
  }

  /// Moves the store to another clock; its entries keep the time that they have left. A pipeline on
  /// virtual time calls this. A change of clock must not race with other uses of the store.
  HOLDFAST_DECL void use_environment(const environment& env);

 private:
  static constexpr std::size_t exact_up_to = 1024;
  static constexpr std::size_t shard_count = 64;
  static constexpr unsigned reads_per_tick = 64;

  template <class T>
  static std::optional<T> value_in(const detail::lru_entry& entry) {
    return std::optional<T>(std::in_place,
                            static_cast<const detail::lru_entry_of<T>&>(entry).value);
  }

  HOLDFAST_DECL detail::lru_shard& shard_of(const detail::hashed_key& key) const noexcept;
  HOLDFAST_DECL void touch(detail::lru_shard& shard, detail::lru_entry& entry) noexcept;
  HOLDFAST_DECL detail::lru_entry_ptr remove(detail::lru_shard& shard,
                                             const detail::hashed_key& key) noexcept;
  HOLDFAST_DECL void insert(const detail::lru_entry_ptr& entry);
  HOLDFAST_DECL detail::lru_entry_ptr evict();
  HOLDFAST_DECL void remove_expiring_by(time_point time);
  HOLDFAST_DECL void start_sweeping();

  options options_;
  environment env_;
  mutable std::vector<detail::lru_shard> shards_;
  alignas(64) std::atomic<std::uint64_t> tick_{0};
  alignas(64) std::mutex insert_mutex_;  // With it held, the size can only fall.
  std::vector<std::uint64_t> oldest_use_;
  std::atomic<std::size_t> size_{0};
  std::atomic<std::uint64_t> evictions_{0};
  std::optional<repeating_chore> sweeper_;  // Last, so that it stops first.
};

}  // namespace holdfast

#ifndef HOLDFAST_COMPILED
#include <holdfast/memory/lru_store.ipp>
#endif
