// When this client last changed each URL, for a pipeline that has no tags to remember that with.
#pragma once

#include <holdfast/environment.hpp>

#include <array>
#include <atomic>
#include <string_view>

namespace holdfast::http::detail {

/// Its times are nanoseconds since 1970, and no two are the same. It has a fixed size, so a change
/// rarely counts for another URL too. Any thread may use it.
class change_log {
 public:
  std::int64_t now(const environment& env) noexcept {
    const std::int64_t real = std::chrono::nanoseconds(env.since_1970()).count();
    std::int64_t last = latest_.load();
    while (!latest_.compare_exchange_weak(last, std::max(real, last + 1))) {
    }
    return std::max(real, last + 1);
  }

  void note(std::string_view url, const environment& env) noexcept {
    const std::int64_t time = now(env);
    std::atomic<std::int64_t>& slot = changed_at_[slot_of(url)];
    for (std::int64_t last = slot; last < time && !slot.compare_exchange_weak(last, time);) {
    }
  }

  /// Zero if it never has.
  std::int64_t last_change(std::string_view url) const noexcept {
    return changed_at_[slot_of(url)];
  }

 private:
  static constexpr std::size_t slots = 4096;

  static std::size_t slot_of(std::string_view url) noexcept {
    return std::hash<std::string_view>()(url) % slots;
  }

  std::atomic<std::int64_t> latest_{0};
  std::array<std::atomic<std::int64_t>, slots> changed_at_{};
};

}  // namespace holdfast::http::detail
