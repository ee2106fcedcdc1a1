// A member function bound to its object: two pointers, no allocation, no ownership.
#pragma once

#include <holdfast/base/config.hpp>

namespace holdfast::detail {

class callback {
 public:
  callback() = default;
  callback(void (*function)(void*) noexcept, void* target) noexcept
      : function_(function), target_(target) {}

  template <auto Member, class Target>
  static callback to(Target& target) noexcept {
    return {[](void* bound) noexcept { (static_cast<Target*>(bound)->*Member)(); }, &target};
  }

  explicit operator bool() const noexcept { return function_ != nullptr; }
  void operator()() const noexcept { function_(target_); }

 private:
  void (*function_)(void*) noexcept = nullptr;
  void* target_ = nullptr;
};

/// A base for objects that others point into.
class pinned {
 public:
  pinned(const pinned&) = delete;
  pinned& operator=(const pinned&) = delete;

 protected:
  pinned() = default;
  ~pinned() = default;
};

}  // namespace holdfast::detail
