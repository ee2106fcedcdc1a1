// The counters of one observed pipeline. Counting takes no lock, except for a new kind of event.
#pragma once

#include <holdfast/events.hpp>

#include <array>
#include <atomic>
#include <mutex>
#include <span>
#include <vector>

namespace holdfast::detail {

class metric_series {
 public:
  /// A success has the place of its `source`.
  static constexpr std::array<std::string_view, 7> outcomes{
      "fresh", "cache", "stale", "fallback", "failed", "rejected", "cancelled"};
  static constexpr std::size_t max_counters = 278;  ///< 26 built in, 251 of users, and `other`.

  struct histogram {
    std::vector<std::atomic<std::uint64_t>> counts;  ///< For each bound, and then for beyond.
    std::atomic<double> seconds{0};
  };

  struct counter {
    std::string name;
    std::string kind;
    std::atomic<std::uint64_t> count{0};
  };

  explicit metric_series(std::vector<time_span> bounds);
  void count(const any_event& event);

  const std::array<histogram, outcomes.size()>& durations() const noexcept { return durations_; }
  std::span<const std::unique_ptr<counter>> counters() const noexcept;

 private:
  static std::size_t place_of(const outcome_event& outcome) noexcept;
  counter* find(std::string_view name, std::string_view kind) const noexcept;
  counter& counter_of(std::string_view name, std::string_view kind);

  const std::vector<time_span> bounds_;
  std::array<histogram, outcomes.size()> durations_;
  std::mutex mutex_;
  std::array<std::unique_ptr<counter>, max_counters> counters_;
  std::atomic<std::size_t> used_{0};
};

}  // namespace holdfast::detail
