// What a policy remembers from one attempt of a call to the next, such as the replicas that it has
// tried.
#pragma once

#include <holdfast/base/config.hpp>

#include <atomic>
#include <cstdint>
#include <utility>

namespace holdfast {

/// Numbers other than zero. Any thread may use it, and the first takes no allocation.
class call_marks {
 public:
  call_marks() = default;
  call_marks(const call_marks&) = delete;
  call_marks& operator=(const call_marks&) = delete;

  HOLDFAST_HOT ~call_marks() {
    for (const node* each = rest_.load(std::memory_order_relaxed); each != nullptr;) {
      delete std::exchange(each, each->earlier);
    }
  }

  /// One that nothing else in the process uses.
  static std::uint64_t unique() noexcept {
    static constinit std::atomic<std::uint64_t> last{0};
    return ++last;
  }

  bool empty() const noexcept { return first_ == 0; }

  void add(std::uint64_t mark) {
    std::uint64_t none = 0;
    if (first_.compare_exchange_strong(none, mark)) return;
    auto* const added = new node{mark, rest_};
    while (!rest_.compare_exchange_weak(added->earlier, added)) {
    }
  }

  /// How many marks have been added since `mark` last was: the highest number if it never was.
  std::size_t age_of(std::uint64_t mark) const noexcept {
    std::size_t age = 0;
    for (const node* each = rest_; each != nullptr; each = each->earlier, ++age) {
      if (each->mark == mark) return age;
    }
    return first_ == mark ? age : never;
  }

  static constexpr std::size_t never = SIZE_MAX;

 private:
  struct node {
    std::uint64_t mark;
    const node* earlier;
  };

  std::atomic<std::uint64_t> first_{0};
  std::atomic<const node*> rest_{nullptr};
};

}  // namespace holdfast
