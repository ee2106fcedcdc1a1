#pragma once

#include <holdfast/runtime/awaitable_mark.hpp>

namespace holdfast::detail {

awaitable_mark::awaitable_mark(asio::cancellation_slot slot, const inheritance& passed_on)
    : slot_(slot), hash_(hash_of(slot)), passed_on_(passed_on) {
  if (!passed_on.inside && !passed_on.values && passed_on.deadline.at == time_point::max()) return;
  home_ = &shard_of(hash_);
  const std::lock_guard lock(home_->mutex);
  home_->marks.insert(*this);
}

awaitable_mark::~awaitable_mark() {
  if (home_ == nullptr) return;
  const std::lock_guard lock(home_->mutex);
  home_->marks.erase(home_->marks.iterator_to(*this));
}

inheritance awaitable_mark::inherited_by(asio::cancellation_slot slot,
                                         const std::stop_token& stop) {
  if (slot.is_connected()) {
    const std::size_t hash = hash_of(slot);
    shard& home = shard_of(hash);
    const std::lock_guard lock(home.mutex);
    for (auto mark = home.marks.lower_bound(hash); mark != home.marks.end() && mark->hash_ == hash;
         ++mark) {
      if (mark->slot_ != slot) continue;
      const inheritance& found = mark->passed_on_;
      return {found.inside, found.deadline, kept_values(found.values)};
    }
  }
  return {nullptr, function_mark::deadline_for(stop), kept_values(function_mark::values())};
}

// Asio's `==` decides. It has no hash, so this is the one that the language allows for any type
// whose equal objects have equal bytes.
std::size_t awaitable_mark::hash_of(asio::cancellation_slot slot) noexcept {
  static_assert(std::has_unique_object_representations_v<asio::cancellation_slot>);
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&slot), sizeof(slot)});
}

awaitable_mark::shard& awaitable_mark::shard_of(std::size_t hash) {
  constexpr std::size_t count = 64;
  return process_wide<std::array<shard, count>>::get()[hash % count];
}

}  // namespace holdfast::detail
