// What a store remembers of keys that it no longer holds: four bytes each, and three keys for each
// entry that it has room for.
//
// A new ghost displaces one of its bucket at random. So a few outlive any queue of the same size,
// and those are how a store notices a loop many times as long as itself.
#pragma once

#include <holdfast/base/config.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>

namespace holdfast::detail {

struct ghost {
  enum class kind : unsigned char { none, left_window, left_main, outdated };

  kind was = kind::none;
  std::uint64_t last_use = 0;  ///< Comes back rounded down, by under 1% of the store's capacity.
};

class ghost_table {
 public:
  /// Sizes it for a store of about `entries`. A change of size forgets everything, so it waits
  /// until the size has been wrong for many calls in a row.
  void fit(std::size_t entries) noexcept;

  /// Frees its memory. It remembers nothing until the next `fit`.
  void clear() noexcept {
    buckets_.reset();
    bucket_count_ = 0;
  }

  void remember(std::size_t hash, ghost gone, std::uint64_t now) noexcept;

  /// Gives a key's ghost, and forgets it. About once in 16,000 it gives another key's.
  ghost take(std::size_t hash, std::uint64_t now) noexcept;

 private:
  static constexpr std::size_t ghosts_per_entry = 3;
  static constexpr std::size_t ways = 4;
  static constexpr std::size_t fewest_buckets = 12;
  static constexpr unsigned time_bits = 14;
  static constexpr std::uint64_t time_mask = (1U << time_bits) - 1;

  struct slot {
    std::uint32_t fingerprint : 16;
    std::uint32_t was : 2;
    std::uint32_t time : time_bits;
  };
  using bucket = std::array<slot, ways>;

  struct place {
    bucket& slots;
    std::uint16_t fingerprint;
  };

  place place_of(std::size_t hash) const noexcept;

  std::unique_ptr<bucket[]> buckets_;
  std::size_t bucket_count_ = 0;
  std::size_t misfits_ = 0;
  std::uint64_t time_unit_ = 1;
  std::minstd_rand random_;  // Always seeded alike, so that one thread's results repeat.
};

}  // namespace holdfast::detail
