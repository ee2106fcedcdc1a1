#pragma once

#include <holdfast/memory/ghost_table.hpp>

#include <algorithm>
#include <new>

namespace holdfast::detail {

void ghost_table::fit(std::size_t entries) noexcept {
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

void ghost_table::remember(std::size_t hash, ghost gone, std::uint64_t now) noexcept {
  if (!buckets_) return;
  const auto [slots, fingerprint] = place_of(hash);
  auto chosen = std::ranges::find_if(slots, [](slot each) { return each.was == 0; });
  if (chosen == slots.end()) chosen = slots.begin() + random_() % ways;
  // Time wraps, so the oldest use that is recorded leaves half the range for the ghost's own life.
  const std::uint64_t age = std::min(now / time_unit_ - gone.last_use / time_unit_, time_mask / 2);
  *chosen = {fingerprint, static_cast<std::uint32_t>(gone.was) & 3U,
             static_cast<std::uint32_t>((now / time_unit_ - age) & time_mask)};
}

ghost ghost_table::take(std::size_t hash, std::uint64_t now) noexcept {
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

ghost_table::place ghost_table::place_of(std::size_t hash) const noexcept {
  const std::uint64_t mixed =
      hash * std::uint64_t{0x9E37'79B9'7F4A'7C15};  // A hash may be 32 bits.
  const auto index = static_cast<std::size_t>(((mixed >> 32U) * bucket_count_) >> 32U);
  return {buckets_[index], static_cast<std::uint16_t>(mixed >> 16U)};
}

}  // namespace holdfast::detail
