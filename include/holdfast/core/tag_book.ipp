#pragma once

#include <holdfast/core/tag_book.hpp>

#include <algorithm>

namespace holdfast {

// It keeps its book, so that a store which outlives its pipelines still has its tags.
struct tag_book::flag : std::atomic<bool> {
  flag(std::shared_ptr<tag_book> in, std::string of)
      : atomic(false), book(std::move(in)), name(std::move(of)) {}

  ~flag() {
    const std::lock_guard lock(book->mutex_);
    const auto listed = book->flags_.find(name);
    if (listed != book->flags_.end() && listed->second.expired()) book->flags_.erase(listed);
  }

  const std::shared_ptr<tag_book> book;
  const std::string name;
};

void tag_book::invalidate(std::string_view name) {
  std::shared_ptr<std::atomic<bool>> is_broken;  // Its destructor takes the lock too.
  const std::lock_guard lock(mutex_);
  changed_at_.resize(groups);
  changed_at_[group_of(name)] = ++position_;
  if (const auto listed = flags_.extract(std::string(name))) is_broken = listed.mapped().lock();
  if (is_broken) *is_broken = true;
}

bool tag_book::has_changed(std::span<const std::string> names, std::uint64_t since) const {
  if (names.empty() || position_ == since) return false;
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(names,
                             [&](std::string_view name) { return has_changed(name, since); });
}

bool tag_book::seal(const std::shared_ptr<tag_book>& book, std::span<tag_seal> seals,
                    std::uint64_t since) {
  const std::lock_guard lock(book->mutex_);
  book->has_sealed_ = true;
  for (tag_seal& seal : seals) {
    if (book->has_changed(seal.name, since)) return false;
    std::weak_ptr<std::atomic<bool>>& listed = book->flags_[seal.name];
    std::shared_ptr<std::atomic<bool>> is_broken = listed.lock();
    if (!is_broken) listed = is_broken = std::make_shared<flag>(book, seal.name);
    seal.is_broken = std::move(is_broken);
  }
  return true;
}

}  // namespace holdfast
