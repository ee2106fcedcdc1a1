// What a store remembers of keys that it no longer holds: four bytes each, and three keys for each
// entry that it has room for.
//
// A new ghost displaces one of its bucket at random. So a few outlive any queue of the same size,
// and those are how a store notices a loop many times as long as itself.
#pragma once

#include <holdfast/base/config.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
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
  void fit(std::size_t entries) noexcept {
    const std::size_t wanted = std::max(entries * ghosts_per_entry / ways, fewest_buckets);
    const bool fits = bucket_count_ >= wanted - wanted / 3 && bucket_count_ <= wanted + wanted / 4;
    misfits_ = fits ? 0 : misfits_ + 1;
    if (misfits_ <= std::min(bucket_count_, wanted)) return;
    misfits_ = 0;
    clear();
    buckets_.reset(new (std::nothrow) bucket[wanted]());  // A store works without its ghosts.
    if (buckets_) bucket_count_ = wanted;
    time_unit_ = entries / 128 + 1;
  }

  /// Frees its memory. It remembers nothing until the next `fit`.
  void clear() noexcept {
    buckets_.reset();
    bucket_count_ = 0;
  }

  void remember(std::size_t hash, ghost gone, std::uint64_t now) noexcept {
    if (!buckets_) return;
    const auto [slots, fingerprint] = place_of(hash);
    auto chosen = std::ranges::find_if(slots, [](slot each) { return each.was == 0; });
    if (chosen == slots.end()) chosen = slots.begin() + random_() % ways;
    // Time wraps, so the oldest use that is recorded leaves half the range for the ghost's own
    // life.
    const std::uint64_t age =
        std::min(now / time_unit_ - gone.last_use / time_unit_, time_mask / 2);
    *chosen = {fingerprint, static_cast<std::uint32_t>(gone.was) & 3U,
               static_cast<std::uint32_t>((now / time_unit_ - age) & time_mask)};
  }

  /// Gives a key's ghost, and forgets it. About once in 16,000 it gives another key's.
  ghost take(std::size_t hash, std::uint64_t now) noexcept {
    if (!buckets_) return {};
    const auto [slots, fingerprint] = place_of(hash);
    for (slot& each : slots) {
      if (each.was == 0 || each.fingerprint != fingerprint) continue;
      const slot found = std::exchange(each, {});
      const std::uint64_t units = now / time_unit_;
      const std::uint64_t age = std::min((units - found.time) & time_mask, units);
      return {static_cast<ghost::kind>(found.was), (units - age) * time_unit_};
    }
    return {};
  }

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

  place place_of(std::size_t hash) const noexcept {
    const std::uint64_t mixed =
        hash * std::uint64_t{0x9E37'79B9'7F4A'7C15};  // A hash may be 32 bits.
    const auto index = static_cast<std::size_t>(((mixed >> 32U) * bucket_count_) >> 32U);
    return {buckets_[index], static_cast<std::uint16_t>(mixed >> 16U)};
  }

  std::unique_ptr<bucket[]> buckets_;
  std::size_t bucket_count_ = 0;
  std::size_t misfits_ = 0;
  std::uint64_t time_unit_ = 1;
  std::minstd_rand random_;  // Always seeded alike, so that one thread's results repeat.
};

}  // namespace holdfast::detail
