#pragma once

#include <holdfast/core/boxed_value.hpp>
#include <holdfast/core/frame_pool.hpp>

namespace holdfast {

namespace detail {

inline void free_room(const value_kind& kind, void* room) noexcept {
  kind.is_over_aligned() ? ::operator delete(room, std::align_val_t{kind.alignment})
                         : frame_pool::deallocate(room, kind.size);
}

}  // namespace detail

boxed_value::boxed_value(const boxed_value& other) : kind_(other.kind_), room_(other.room_) {
  if (other.outside_ == nullptr) return;
  if (kind_->copy == nullptr) {
    throw std::logic_error(
        "holdfast: a policy that copies a call's value must declare shares_runs");
  }
  fill(kind_->copy, other.outside_);
}

any_value boxed_value::view() const noexcept {
  return {kind_ != nullptr ? address() : nullptr, type()};
}

void boxed_value::fill(void (*construct)(void*, const void*), const void* from) {
  if (kind_->is_small) return construct(room_.data(), from);
  void* const room = kind_->is_over_aligned()
                         ? ::operator new(kind_->size, std::align_val_t{kind_->alignment})
                         : detail::frame_pool::allocate(kind_->size);
  try {
    construct(room, from);
  } catch (...) {
    detail::free_room(*kind_, room);
    throw;
  }
  outside_ = room;
}

void boxed_value::release() noexcept {
  kind_->destroy(outside_);
  detail::free_room(*kind_, outside_);
}

void boxed_value::refuse_as(const std::type_info& wanted) const {
  throw std::logic_error("holdfast: a policy gave a value of type " + view().type_name() +
                         " in place of " + any_value(nullptr, wanted).type_name());
}

}  // namespace holdfast
