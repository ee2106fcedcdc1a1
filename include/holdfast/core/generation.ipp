#pragma once

#include <holdfast/core/generation.hpp>

#include <algorithm>

namespace holdfast::detail {

// It counts itself and then looks again, while a change replaces `current` and later looks at the
// counts, so one of the two sees the other. The threads' frames lie far apart.
void generation::member::join() noexcept {
  const std::uint64_t place = reinterpret_cast<std::uintptr_t>(this) >> 16U;
  const auto mine = static_cast<std::size_t>(place * 0x9e3779b97f4a7c15 >> 60U);
  for (;; count_->fetch_sub(1)) {
    generation* const seen = current.load();
    count_ = &seen->stripes_[mine].calls;
    count_->fetch_add(1);
    if (current.load() != seen) continue;
    number_ = seen->number_;
    return;
  }
}

generation::change::change() {
  turns().lock();
  ++depth;
}

generation::change::~change() {
  if (--depth == 0 && next != nullptr) current = std::exchange(next, nullptr);
  turns().unlock();
}

std::uint64_t generation::change::coming() {
  if (next != nullptr) return next->number_;
  generation* spare = all;
  while (spare != nullptr && spare->is_in_use()) spare = spare->other_;
  if (spare == nullptr) {
    spare = new generation;
    spare->other_ = std::exchange(all, spare);
  }
  spare->number_ = current != nullptr ? current.load()->number_ + 1 : 1;
  return (next = spare)->number_;
}

bool generation::change::is_wanted(std::uint64_t since, std::uint64_t until) noexcept {
  for (const generation* each = all; each != nullptr; each = each->other_) {
    if (since <= each->number_ && each->number_ < until && each->is_in_use()) return true;
  }
  return false;
}

std::recursive_mutex& generation::turns() {
  static auto& only = *new std::recursive_mutex;
  return only;
}

bool generation::is_in_use() const noexcept {
  const auto has_calls = [](const stripe& each) { return each.calls != 0; };
  return this == current || std::any_of(stripes_.begin(), stripes_.end(), has_calls);
}

}  // namespace holdfast::detail
