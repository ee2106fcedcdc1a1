#pragma once

#include <holdfast/runtime/awaitable_mark.hpp>

namespace holdfast::detail {

awaitable_mark::awaitable_mark(asio::cancellation_slot slot, const inheritance& passed_on)
    : id_(id_of(slot)), passed_on_(passed_on) {
  if (!passed_on.inside && !passed_on.values && passed_on.deadline.at == time_point::max()) return;
  home_ = &shard_of(id_);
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
    shard& home = shard_of(id_of(slot));
    const std::lock_guard lock(home.mutex);
    const auto mark = home.marks.find(id_of(slot));
    if (mark != home.marks.end()) {
      const inheritance& found = mark->passed_on_;
      return {found.inside, found.deadline, kept_values(found.values)};
    }
  }
  return {nullptr, function_mark::deadline_for(stop), kept_values(function_mark::values())};
}

// Slots can be compared but not ordered, so their bytes are.
std::uintptr_t awaitable_mark::id_of(asio::cancellation_slot slot) noexcept {
  static_assert(std::has_unique_object_representations_v<asio::cancellation_slot>);
  return std::bit_cast<std::uintptr_t>(slot);
}

awaitable_mark::shard& awaitable_mark::shard_of(std::uintptr_t id) {
  constexpr std::size_t count = 61;
  return process_wide<std::array<shard, count>>::get()[id % count];
}

}  // namespace holdfast::detail
