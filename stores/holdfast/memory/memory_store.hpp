// All of a memory store but its order of eviction: the table, expiry, weight and statistics.
//
// Readers take one shard's lock, and so rarely meet. Writers take turns, and lock a shard only
// while they change it. No weigher, and no copy or destructor of a value, runs under a lock.
#pragma once

#include <holdfast/base/tagged_value.hpp>
#include <holdfast/gauge.hpp>
#include <holdfast/memory/eviction_order.hpp>
#include <holdfast/memory/value_weigher.hpp>
#include <holdfast/repeating_chore.hpp>
#include <holdfast/store.hpp>

#include <limits>
#include <memory>
#include <optional>
#include <typeinfo>
#include <vector>

namespace holdfast {

inline constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

/// Since the store was made.
struct store_statistics {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;  ///< Values that were removed to make room.
};

namespace detail {

class memory_store : pinned {
 public:
  static constexpr bool in_memory = true;
  static constexpr std::size_t unbounded = holdfast::unbounded;

  /// Replaces any value of `key`; one heavier than `max_weight` only removes it. So does one
  /// that no weigher takes where there is a `max_weight`, and that throws `std::invalid_argument`,
  /// as does a bad key or TTL. If the weigher throws, nothing has changed.
  template <std::copy_constructible T>
  void set(std::string_view key, T value, time_span ttl = forever) {
    require_key(key);
    require_positive("the TTL", ttl);
    using payload = std::remove_cvref_t<decltype(payload_of(value))>;
    // What a cache keeps for an operation with no value, or for a tag, is not the user's to weigh.
    constexpr bool needs_weigher = !std::is_empty_v<payload> && !std::same_as<payload, tag_token>;
    const std::optional<std::size_t> heaviness = settings_.weigher(value);
    if (needs_weigher && !heaviness && settings_.max_weight != unbounded)
      refuse_unweighed(key, typeid(payload));
    insert(memory_entry_of<T>::make(key, std::move(value)), heaviness.value_or(1), ttl);
  }

  /// Whether there was a value that had not expired.
  bool erase(std::string_view key);
  bool contains(std::string_view key) const;
  void clear();

  // These count expired entries until they are removed.
  std::size_t size() const noexcept { return size_; }
  std::size_t weight() const noexcept { return weight_; }

  store_statistics statistics() const noexcept;
  void read_gauges(const gauge_reader& read) const;

  /// Moves the store to another clock; its entries keep the time that they have left. A pipeline on
  /// virtual time calls this. A change of clock must not race with other uses of the store.
  void use_environment(const environment& env);

 protected:
  struct store_settings {
    std::string_view name;
    std::size_t max_size;
    std::optional<time_span> cleanup_interval;
    std::size_t max_weight;
    value_weigher weigher;
    std::size_t writes_per_sweep;  ///< Writers look for expired entries once in so many writes.
  };

  memory_store(const store_settings& given, std::unique_ptr<eviction_order> order,
               const environment& env);
  ~memory_store();

  /// `Order` is the type of the order that it was made with.
  template <std::copy_constructible T, order_of_use Order>
  std::optional<T> get_in_order(std::string_view key, store_lookup how) {
    const hashed_key hashed(key);
    memory_shard& shard = shard_of(hashed);
    memory_entry_ptr held;  // Declared before the lock, so released after it.
    bool has_expired = false;
    {
      const std::lock_guard lock(shard.mutex);
      memory_entry* const entry = shard.find(hashed);
      has_expired = entry != nullptr && env_.passed(entry->expires);
      if (entry != nullptr && !has_expired && typeid(*entry) == typeid(memory_entry_of<T>))
          [[likely]] {
        if (how != store_lookup::uncounted) [[likely]] {
          shard.hits.add_one();
          static_cast<Order&>(*order_).touch(shard, *entry);
        }
        if constexpr (std::is_trivially_copy_constructible_v<T> && sizeof(T) <= 64) {
          return value_in<T>(*entry);
        }
        held = entry;
      } else if (how == store_lookup::counted) {
        shard.misses.add_one();
      }
    }
    if (held) return value_in<T>(*held);
    if (has_expired) remove_if_expired(hashed);
    return std::nullopt;
  }

 private:
  static constexpr std::size_t searched_per_write = 4;
  static constexpr std::size_t searched_per_lock = 256;

  template <std::copy_constructible T>
  static std::optional<T> value_in(const memory_entry& entry) {
    return std::optional<T>(std::in_place, static_cast<const memory_entry_of<T>&>(entry).value);
  }

  memory_shard& shard_of(const hashed_key& key) const noexcept {
    return shards_[(key.hash >> 24U) & last_shard_];
  }

  void insert(const memory_entry_ptr& entry, std::size_t heaviness, time_span ttl);
  [[noreturn]] void refuse_unweighed(std::string_view key, const std::type_info& type);
  void remove_if_expired(const hashed_key& key);
  void sweep_everything();
  void start_sweeping();

  // These need `writer_mutex_` held, and `take_out` the key's shard's lock too.
  void make_room(const memory_entry& entry, const memory_entry* replaced,
                 removed_entries& removed) noexcept;
  void take_out(const hashed_key& key, removal why, removed_entries& removed) noexcept;
  void sweep_for_write(time_point now, removed_entries& removed);
  std::size_t sweep_shard(memory_shard& shard, time_point now, std::size_t most,
                          removed_entries& removed);

  store_settings settings_;
  environment env_;
  std::unique_ptr<eviction_order> order_;
  mutable std::vector<memory_shard> shards_;
  std::size_t last_shard_ = shards_.size() - 1;
  alignas(64) std::mutex writer_mutex_;  // Taken before a shard's.
  std::atomic<std::size_t> size_{0};
  std::atomic<std::size_t> weight_{0};
  locked_count evictions_;
  std::size_t writes_since_sweep_ = 0;
  std::size_t shard_to_sweep_ = 0;
  std::optional<repeating_chore> sweeper_;  // Last, so that it stops first.
};

}  // namespace detail
}  // namespace holdfast
