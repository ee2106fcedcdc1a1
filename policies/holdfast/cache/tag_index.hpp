// The tags of one store, as this process knows them.
//
// A value in memory shares a flag with all the others of its tag, so that one write invalidates
// them, and the flag goes with the last of them. A load has no flag until it has named its tags, so
// for loads the index also remembers when each of a fixed number of groups of names last changed.
#pragma once

#include <holdfast/store.hpp>

#include <algorithm>
#include <mutex>
#include <span>
#include <unordered_map>

namespace holdfast::detail {

/// Any thread may use it.
class tag_index {
 public:
  /// Grows with each invalidation.
  std::uint64_t position() const noexcept { return position_; }
  bool has_sealed() const noexcept { return has_sealed_; }

  void invalidate(std::string_view name) {
    std::shared_ptr<std::atomic<bool>> is_broken;  // Its destructor takes the lock too.
    const std::lock_guard lock(mutex_);
    changed_at_.resize(groups);
    changed_at_[group_of(name)] = ++position_;
    if (const auto listed = flags_.extract(std::string(name))) is_broken = listed.mapped().lock();
    if (is_broken) *is_broken = true;
  }

  /// True if one of `names` was invalidated after `since`, and rarely if another tag was.
  bool has_changed(std::span<const std::string> names, std::uint64_t since) const {
    if (names.empty() || position_ == since) return false;
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(names,
                               [&](std::string_view name) { return has_changed(name, since); });
  }

  /// Gives each seal its flag, unless one of them has changed after `since`.
  static bool seal(const std::shared_ptr<tag_index>& index, std::span<tag_seal> seals,
                   std::uint64_t since) {
    const std::lock_guard lock(index->mutex_);
    index->has_sealed_ = true;
    for (tag_seal& seal : seals) {
      if (index->has_changed(seal.name, since)) return false;
      std::weak_ptr<std::atomic<bool>>& listed = index->flags_[seal.name];
      std::shared_ptr<std::atomic<bool>> is_broken = listed.lock();
      if (!is_broken) listed = is_broken = std::make_shared<flag>(index, seal.name);
      seal.is_broken = std::move(is_broken);
    }
    return true;
  }

 private:
  static constexpr std::size_t groups = 4096;

  // It keeps its index, so that a store which outlives its pipelines still has its tags.
  struct flag : std::atomic<bool> {
    flag(std::shared_ptr<tag_index> in, std::string of)
        : atomic(false), index(std::move(in)), name(std::move(of)) {}

    ~flag() {
      const std::lock_guard lock(index->mutex_);
      const auto listed = index->flags_.find(name);
      if (listed != index->flags_.end() && listed->second.expired()) index->flags_.erase(listed);
    }

    const std::shared_ptr<tag_index> index;
    const std::string name;
  };

  static std::size_t group_of(std::string_view name) noexcept {
    return std::hash<std::string_view>()(name) % groups;
  }

  bool has_changed(std::string_view name, std::uint64_t since) const noexcept {
    return !changed_at_.empty() && changed_at_[group_of(name)] > since;
  }

  std::atomic<std::uint64_t> position_{0};
  std::atomic<bool> has_sealed_{false};
  mutable std::mutex mutex_;
  std::vector<std::uint64_t> changed_at_;
  std::unordered_map<std::string, std::weak_ptr<std::atomic<bool>>> flags_;
};

}  // namespace holdfast::detail
