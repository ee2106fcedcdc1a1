// An in-memory store that weighs how often a value is used as well as how recently, and keeps what
// is popular through scans and loops. memory_store.hpp has the rest of its members.
#pragma once

#include <holdfast/base/awaited_temporary.hpp>
#include <holdfast/memory/adaptive_order.hpp>
#include <holdfast/memory/memory_store.hpp>

namespace holdfast {

class AdaptiveStore : public detail::memory_store {
 public:
  struct options {
    std::size_t max_size = 10'000;
    /// How often a timer sweeps expired entries. Without it reads and writes remove them.
    std::optional<time_span> cleanup_interval = std::chrono::seconds(5);
    std::size_t max_weight = unbounded;  ///< Needs a weigher.
    value_weigher weigher{};
  };

  AdaptiveStore() : AdaptiveStore(options{}) {}

  explicit AdaptiveStore(const options& given, const environment& env = {})
      : memory_store({.name = "AdaptiveStore",
                      .max_size = given.max_size,
                      .cleanup_interval = given.cleanup_interval,
                      .max_weight = given.max_weight,
                      .weigher = given.weigher,
                      // New keys do not push out the main queue, so only a sweep empties it.
                      .writes_per_sweep = 1},
                     std::make_unique<detail::adaptive_order>(given.max_size, given.max_weight),
                     env) {}

  /// A copy of the value, if it is a `T` and has not expired. Only a hit counts as a use.
  template <std::copy_constructible T>
  std::optional<T> get(std::string_view key, store_lookup how = store_lookup::counted) {
    return get_in_order<T, detail::adaptive_order>(key, how);
  }
};

template <>
inline constexpr bool detail::survives_twins<AdaptiveStore::options> = true;

}  // namespace holdfast
