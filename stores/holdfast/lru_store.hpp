// An in-memory store that evicts what was least recently used: exactly up to 1,024 entries, and
// nearly so above that. memory_store.hpp has the rest of its members.
#pragma once

#include <holdfast/base/awaited_temporary.hpp>
#include <holdfast/memory/lru_order.hpp>
#include <holdfast/memory/memory_store.hpp>

namespace holdfast {

class LruStore : public detail::memory_store {
 public:
  struct options {
    std::size_t max_size = 10'000;
    /// How often a timer sweeps expired entries. Without it reads and writes remove them.
    std::optional<time_span> cleanup_interval{};
    std::size_t max_weight = unbounded;  ///< Needs a weigher.
    value_weigher weigher{};
  };

  LruStore() : LruStore(options{}) {}

  explicit LruStore(const options& given, const environment& env = {})
      : memory_store(
            {.name = "LruStore",
             .max_size = given.max_size,
             .cleanup_interval = given.cleanup_interval,
             .max_weight = given.max_weight,
             .weigher = given.weigher,
             .writes_per_sweep = 64},
            std::make_unique<detail::lru_order>(detail::memory_shard::count_for(given.max_size)),
            env) {}

  /// A copy of the value, if it is a `T` and has not expired. Refreshes its recency.
  template <std::copy_constructible T>
  std::optional<T> get(std::string_view key, store_lookup how = store_lookup::counted) {
    return get_in_order<T, detail::lru_order>(key, how);
  }
};

template <>
inline constexpr bool detail::survives_twins<LruStore::options> = true;

}  // namespace holdfast
