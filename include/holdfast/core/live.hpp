// A policy's options, where they can be replaced while calls run.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/generation.hpp>

#include <limits>

namespace holdfast {

namespace detail {

/// Options that hold functions or objects have a `completed_from` beside them.
template <std::copy_constructible Options>
Options completed(Options given, [[maybe_unused]] const Options& in_force) {
  if constexpr (requires { completed_from(given, in_force); }) {
    return completed_from(std::move(given), in_force);
  } else {
    return given;
  }
}

/// The values that have replaced a first one, each for a range of generations. Calls walk the list
/// with no lock, so its nodes are reused and not freed.
class later_versions : pinned {
 public:
  later_versions() = default;
  ~later_versions();

  HOLDFAST_HOT bool has_one_for(std::uint64_t number) const noexcept {
    return number >= first_until_.load(std::memory_order_acquire);
  }

  const void* of(std::uint64_t number) const noexcept;
  void add(std::shared_ptr<const void> value);

  /// Null if there is none.
  std::shared_ptr<const void> latest() const;

 private:
  static constexpr std::uint64_t open = std::numeric_limits<std::uint64_t>::max();

  struct version {
    std::atomic<std::uint64_t> since{0};
    std::atomic<std::uint64_t> until{0};
    std::shared_ptr<const void> value;
    version* other = nullptr;
  };

  std::atomic<std::uint64_t> first_until_{open};
  std::atomic<version*> all_{nullptr};
  version* latest_ = nullptr;
};

}  // namespace detail

/// A call sees the value that was in force when it began, whatever is set meanwhile, and takes no
/// lock for that. Any thread may call `of`, `set` and `latest`. A copy has a life of its own.
template <std::copy_constructible T>
class live {
 public:
  explicit live(T first) : first_(std::move(first)) {}
  live(const live& other) : first_(other.latest()) {}

  live& operator=(const live& other) {
    if (this != &other) set(other.latest());
    return *this;
  }

  /// Valid until the call has ended.
  HOLDFAST_HOT const T& of(const context& ctx) const noexcept {
    const std::uint64_t number = detail::inner::call(ctx).generation;
    return later_.has_one_for(number) ? *static_cast<const T*>(later_.of(number)) : first_;
  }

  T latest() const {
    const std::shared_ptr<const void> value = later_.latest();
    return value ? *static_cast<const T*>(value.get()) : first_;
  }

  /// For an update: sets what `check` gives for `value`, once that has been completed from the
  /// latest.
  template <std::invocable<T> Check>
  void update(T value, Check check) {
    const detail::generation::change together;
    set(check(detail::completed(std::move(value), latest())));
  }

  void set(T value) { later_.add(std::make_shared<const T>(std::move(value))); }

 private:
  const T first_;
  detail::later_versions later_;
};

/// A local variable of a policy's `update`, if that changes several things: updates take turns, and
/// what is `set` meanwhile takes effect together.
using one_update = detail::generation::change;

}  // namespace holdfast
