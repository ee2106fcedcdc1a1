// All of a memory store but its order of eviction: the table, expiry, weight and statistics.
//
// Readers take one shard's lock, and so rarely meet. Writers take turns, and lock a shard only
// while they change it. No weigher, and no copy or destructor of a value, runs under a lock.
#pragma once

#include <holdfast/core/boxed_value.hpp>
#include <holdfast/gauge.hpp>
#include <holdfast/memory/value_weigher.hpp>
#include <holdfast/repeating_chore.hpp>
#include <holdfast/shared_store.hpp>

namespace holdfast {

inline constexpr std::size_t unbounded = std::numeric_limits<std::size_t>::max();

/// Since the store was made.
struct store_statistics {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;  ///< Values that were removed to make room.
};

namespace detail {

class eviction_order;
class memory_entry;
class memory_shard;
class removed_entries;
struct hashed_key;
enum class removal : unsigned char;

template <class T>
inline constexpr bool is_entry = false;
template <class T>
inline constexpr bool is_entry<stored_entry<T>> = true;

/// A value on its way into the store, which `construct` moves there.
struct new_value {
  const value_kind& kind;
  void (*construct)(void* to, const void* from);
  const void* value;
  const entry_terms* terms;  ///< May be null.
  any_value payload;
  bool needs_weigher;
  std::size_t bytes;  ///< Zero unless the value tells them.
};

/// The bound of a store with no weigher, for the values that have `bytes_in_memory()`.
inline constexpr std::size_t default_max_bytes = std::size_t{128} << 20U;

class memory_store : pinned {
 public:
  static constexpr bool holds_entries = true;
  static constexpr bool in_memory = true;
  static constexpr std::size_t unbounded = holdfast::unbounded;

  /// Replaces any value of `key`; one heavier than `max_weight` only removes it. So does one
  /// that no weigher takes where there is a `max_weight`, and that throws `std::invalid_argument`,
  /// as does a bad key or TTL. If the weigher throws, nothing has changed.
  template <std::copy_constructible T>
  void set(std::string_view key, T value, time_span ttl = forever) {
    if constexpr (is_entry<T>) {
      insert(key, to_store(value.value, &value.terms), ttl);
    } else {
      insert(key, to_store(value, nullptr), ttl);
    }
  }

  /// A copy of the value, if it is a `T` and has not expired. One that has terms is found only as a
  /// `stored_entry`.
  template <std::copy_constructible T>
  std::optional<T> get(std::string_view key, store_lookup how = store_lookup::counted) {
    std::optional<T> found;
    if constexpr (is_entry<T>) {
      read(key, kind_of<typename T::payload_type, false>, true, how,
           &copy_entry<typename T::payload_type>, &found);
    } else {
      read(key, kind_of<T, false>, false, how, &copy_value<T>, &found);
    }
    return found;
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

 private:
  using copier = void (*)(void* to, const void* value, const entry_terms* terms);

  static constexpr std::size_t searched_per_write = 4;
  static constexpr std::size_t searched_per_lock = 256;

  template <class T>
  static void copy_value(void* to, const void* value, const entry_terms*) {
    static_cast<std::optional<T>*>(to)->emplace(*static_cast<const T*>(value));
  }

  template <class T>
  static void copy_entry(void* to, const void* value, const entry_terms* terms) {
    auto& found = *static_cast<std::optional<stored_entry<T>>*>(to);
    found.emplace(stored_entry<T>{*static_cast<const T*>(value)});
    if (terms != nullptr) found->terms = *terms;
  }

  template <class T>
  static new_value to_store(T& value, const entry_terms* terms) noexcept {
    using payload = std::remove_cvref_t<decltype(payload_of(value))>;
    // What a cache keeps for an operation with no value, or for a tag, is not the user's to weigh.
    constexpr bool needs_weigher = !std::is_empty_v<payload> && !std::same_as<payload, tag_token>;
    std::size_t bytes = 0;
    if constexpr (requires { payload_of(value).bytes_in_memory(); })
      bytes = payload_of(value).bytes_in_memory();
    return {kind_of<T, false>,
            &construct_from<T, T>,
            static_cast<const void*>(std::addressof(value)),
            terms,
            any_value::of(payload_of(value)),
            needs_weigher,
            bytes};
  }

  void read(std::string_view key, const value_kind& wanted, bool takes_terms, store_lookup how,
            copier copy, void* to);
  void insert(std::string_view key, const new_value& given, time_span ttl);
  memory_shard& shard_of(const hashed_key& key) const noexcept;
  void remove_if_expired(const hashed_key& key);
  void sweep_everything();
  void start_sweeping();

  // These need `writer_mutex_` held, and `take_out` the key's shard's lock too.
  void make_room(const memory_entry& entry, const memory_entry* replaced, std::size_t max_weight,
                 removed_entries& removed) noexcept;
  void take_out(const hashed_key& key, removal why, removed_entries& removed) noexcept;
  void sweep_for_write(time_point now, removed_entries& removed);
  std::size_t sweep_shard(memory_shard& shard, time_point now, std::size_t most,
                          removed_entries& removed);

  store_settings settings_;
  environment env_;
  std::unique_ptr<eviction_order> order_;
  mutable std::vector<memory_shard> shards_;
  std::size_t last_shard_;
  alignas(64) std::mutex writer_mutex_;  // Taken before a shard's.
  std::atomic<std::size_t> size_{0};
  std::atomic<std::size_t> weight_{0};
  std::atomic<std::uint64_t> evictions_{0};
  std::size_t writes_since_sweep_ = 0;
  std::size_t shard_to_sweep_ = 0;
  std::optional<repeating_chore> sweeper_;  // Last, so that it stops first.
};

}  // namespace detail
}  // namespace holdfast
