// A small value that any thread may read or replace.
#pragma once

#include <concepts>
#include <mutex>

namespace holdfast::detail {

/// For the rules that a new partition starts with: it must not wait for an update, as `live` would
/// make it, since the update may be waiting for it.
template <std::copyable T>
class guarded {
 public:
  explicit guarded(const T& first) : value_(first) {}

  T get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }

  void set(const T& value) {
    const std::lock_guard lock(mutex_);
    value_ = value;
  }

 private:
  mutable std::mutex mutex_;
  T value_;
};

}  // namespace holdfast::detail
