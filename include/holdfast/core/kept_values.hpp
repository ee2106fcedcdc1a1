// A call's values, for what runs on another host or thread.
#pragma once

#include <holdfast/core/call_values.hpp>
#include <holdfast/core/frame_pool.hpp>

namespace holdfast::detail {

using values_ptr = std::shared_ptr<const value_link>;

/// For what ends before the call does.
inline values_ptr lent_values(const value_link* link) noexcept { return {values_ptr(), link}; }

/// For what may outlive the call: copies, unless they are that already.
inline values_ptr kept_values(values_ptr from) {
  if (!from || from.use_count() != 0) return from;
  struct copies {
    call_values own;
    call_values inherited;
    value_link outer{&inherited, nullptr};
    value_link boundary{nullptr, &outer};
    value_link link{&own, &boundary};
  };
  const auto made = make_recycled<copies>();
  call_values* into = &made->own;
  for (const value_link* each = from.get(); each != nullptr; each = each->outer) {
    each->values != nullptr ? into->complete_with(*each->values) : void(into = &made->inherited);
  }
  return {made, &made->link};
}

}  // namespace holdfast::detail
