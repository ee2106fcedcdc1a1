// The tags of one store, as this process knows them.
//
// A value in memory shares a flag with all the others of its tag, so that one write invalidates
// them, and the flag goes with the last of them. A load has no flag until it has named its tags, so
// for loads the book also remembers when each of a fixed number of groups of names last changed.
#pragma once

#include <holdfast/base/tagged_value.hpp>

#include <mutex>
#include <span>
#include <unordered_map>

namespace holdfast {

/// Any thread may use it.
class tag_book : detail::pinned {
 public:
  /// Grows with each invalidation.
  std::uint64_t position() const noexcept { return position_; }

  bool has_sealed() const noexcept { return has_sealed_; }

  void invalidate(std::string_view name);

  /// True if one of `names` was invalidated after `since`, and rarely if another tag was.
  bool has_changed(std::span<const std::string> names, std::uint64_t since) const;

  /// Gives each seal its flag, unless one of them has changed after `since`.
  static bool seal(const std::shared_ptr<tag_book>& book, std::span<tag_seal> seals,
                   std::uint64_t since);

 private:
  static constexpr std::size_t groups = 4096;

  struct flag;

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

}  // namespace holdfast
