// What all the pipelines on one store share in a process, so that an invalidation through any of
// them reaches the others.
#pragma once

#include <holdfast/core/cache_setbacks.hpp>
#include <holdfast/core/run_table.hpp>
#include <holdfast/core/tag_book.hpp>

namespace holdfast {

class store_state : public detail::run_table, public std::enable_shared_from_this<store_state> {
 public:
  /// That of the call's pipeline. Null unless one of its policies has a store or shares runs.
  static store_state* of(const context& ctx) noexcept {
    return static_cast<store_state*>(detail::inner::call(ctx).runs.table);
  }

  /// A new one each time, if `store` is null.
  static std::shared_ptr<store_state> of_store(const void* store);

  std::shared_ptr<tag_book> shared_tags() { return {shared_from_this(), &tags}; }

  tag_book tags;
  cache_setbacks setbacks;
};

}  // namespace holdfast
