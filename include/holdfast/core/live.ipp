#pragma once

#include <holdfast/core/live.hpp>

namespace holdfast::detail {

later_versions::~later_versions() {
  for (const version* each = all_; each != nullptr;) delete std::exchange(each, each->other);
}

// A node that is reused gets its start before its end, and is read the other way round, so that no
// call takes its old start and its new end for a range.
const void* later_versions::of(std::uint64_t number) const noexcept {
  const version* each = all_;
  while (number >= each->until || number < each->since) each = each->other;
  return each->value.get();
}

void later_versions::add(std::shared_ptr<const void> value) {
  const generation::change mine;
  const std::uint64_t coming = generation::change::coming();
  version* spare = nullptr;
  for (version* each = all_; each != nullptr; each = each->other) {
    if (each == latest_ || generation::change::is_wanted(each->since, each->until)) continue;
    each->value.reset();
    spare = each;
  }
  if (spare == nullptr) all_ = spare = new version{{}, {}, {}, all_};
  spare->value = std::move(value);
  spare->since = coming;
  spare->until = open;
  (latest_ != nullptr ? latest_->until : first_until_) = coming;
  latest_ = spare;
}

std::shared_ptr<const void> later_versions::latest() const {
  if (all_ == nullptr) return nullptr;
  const generation::change mine;
  return latest_->value;
}

}  // namespace holdfast::detail
