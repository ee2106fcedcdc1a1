// An in-memory store that evicts what was least recently used.
//
// Up to 1,024 entries it is one exact list. A larger store is split into shards, so that readers
// rarely meet; entries carry a stamp from one shared counter, and eviction takes the oldest of all
// shards. No copy or destructor of a value runs under a lock.
#pragma once

#include <holdfast/memory/lru_shard.hpp>
#include <holdfast/runtime/repeating_chore.hpp>
#include <holdfast/base/require.hpp>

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

  explicit LruStore(const options& given, const environment& env = {})
      : options_(given),
        shards_(given.max_size <= exact_up_to ? 1 : shard_count),
        oldest_use_(shards_.size()) {
    require_positive("LruStore::options.max_size", given.max_size);
    require_positive("LruStore::options.cleanup_interval",
                     given.cleanup_interval.value_or(forever));
    env_ = env;
    start_sweeping();
  }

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
  bool erase(std::string_view key) {
    const detail::hashed_key hashed(key);
    detail::lru_shard& shard = shard_of(hashed);
    detail::lru_entry_ptr removed;
    const std::lock_guard lock(shard.mutex);
    removed = remove(shard, hashed);
    return removed && !env_.passed(removed->expires);
  }

  bool contains(std::string_view key) const {
    const detail::hashed_key hashed(key);
    detail::lru_shard& shard = shard_of(hashed);
    const std::lock_guard lock(shard.mutex);
    const detail::lru_entry_ptr* found = shard.find(hashed);
    return found != nullptr && !env_.passed((*found)->expires);
  }

  void clear() { remove_expiring_by(time_point::max()); }

  /// Counts expired entries until they are removed.
  std::size_t size() const noexcept { return size_; }

  /// Moves the store to another clock; its entries keep the time that they have left. A pipeline on
  /// virtual time calls this. A change of clock must not race with other uses of the store.
  void use_environment(const environment& env) {
    if (env.simulation() == env_.simulation()) return;
    sweeper_.reset();
    for (detail::lru_shard& shard : shards_) {
      for (detail::lru_entry& entry : shard.order()) {
        entry.expires = later(env.now(), env_.time_until(entry.expires));
      }
    }
    env_ = env;
    start_sweeping();
  }

 private:
  static constexpr std::size_t exact_up_to = 1024;
  static constexpr std::size_t shard_count = 64;
  static constexpr unsigned reads_per_tick = 64;

  template <class T>
  static std::optional<T> value_in(const detail::lru_entry& entry) {
    return std::optional<T>(std::in_place,
                            static_cast<const detail::lru_entry_of<T>&>(entry).value);
  }

  detail::lru_shard& shard_of(const detail::hashed_key& key) const noexcept {
    return shards_[(key.hash >> 24U) & (shards_.size() - 1)];
  }

  // Reads seldom write the shared counter, so the order between shards is exact only to a tick.
  void touch(detail::lru_shard& shard, detail::lru_entry& entry) noexcept {
    if (++shard.reads % reads_per_tick == 0) tick_.fetch_add(1, std::memory_order_relaxed);
    entry.last_use = tick_.load(std::memory_order_relaxed);
    shard.touch(entry);
  }

  detail::lru_entry_ptr remove(detail::lru_shard& shard, const detail::hashed_key& key) noexcept {
    detail::lru_entry_ptr removed = shard.remove(key);
    if (removed) --size_;
    return removed;
  }

  void insert(const detail::lru_entry_ptr& entry) {
    const detail::hashed_key hashed(entry->key);
    detail::lru_shard& shard = shard_of(hashed);
    detail::lru_entry_ptr displaced;
    const std::lock_guard one_writer(insert_mutex_);
    std::unique_lock lock(shard.mutex);
    displaced = remove(shard, hashed);
    if (size_ >= options_.max_size) {
      lock.unlock();
      displaced = evict();
      lock.lock();
    }
    entry->last_use = tick_.fetch_add(1, std::memory_order_relaxed);
    shard.insert(entry);
    ++size_;
  }

  // `oldest_use_` holds lower bounds, so the shard with the lowest has the oldest entry once its
  // bound proves exact.
  detail::lru_entry_ptr evict() {
    while (size_ >= options_.max_size) {
      const auto bound = std::min_element(oldest_use_.begin(), oldest_use_.end());
      detail::lru_shard& shard = shards_[static_cast<std::size_t>(bound - oldest_use_.begin())];
      const std::lock_guard lock(shard.mutex);
      const auto oldest_use = [&] {
        return shard.order().empty() ? tick_.load() + 1 : shard.order().front().last_use;
      };
      if (!shard.order().empty() && oldest_use() <= *bound) {
        detail::lru_entry_ptr evicted =
            remove(shard, detail::hashed_key(shard.order().front().key));
        *bound = oldest_use();
        return evicted;
      }
      *bound = oldest_use();
    }
    return nullptr;
  }

  void remove_expiring_by(time_point time) {
    std::vector<detail::lru_entry_ptr> removed;
    for (detail::lru_shard& shard : shards_) {
      const std::lock_guard lock(shard.mutex);
      for (auto each = shard.order().begin(); each != shard.order().end();) {
        const detail::lru_entry& entry = *each++;
        if (entry.expires > time) continue;
        removed.emplace_back();  // First, so that a failure to grow destroys no value.
        removed.back() = remove(shard, detail::hashed_key(entry.key));
      }
    }
  }

  void start_sweeping() {
    if (!options_.cleanup_interval) return;
    sweeper_.emplace(env_, *options_.cleanup_interval, [this] { remove_expiring_by(env_.now()); });
  }

  options options_;
  environment env_;
  mutable std::vector<detail::lru_shard> shards_;
  alignas(64) std::atomic<std::uint64_t> tick_{0};
  alignas(64) std::mutex insert_mutex_;  // With it held, the size can only fall.
  std::vector<std::uint64_t> oldest_use_;
  std::atomic<std::size_t> size_{0};
  std::optional<detail::repeating_chore> sweeper_;  // Last, so that it stops first.
};

}  // namespace holdfast
