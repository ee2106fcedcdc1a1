// The counters of one observed pipeline. Counting takes no lock, except for a new kind of event.
#pragma once

#include <holdfast/base/events.hpp>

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
  static constexpr std::size_t max_counters = 256;

  struct histogram {
    std::vector<std::atomic<std::uint64_t>> counts;  ///< For each bound, and then for beyond.
    std::atomic<double> seconds{0};
  };

  struct counter {
    std::string name;
    std::string kind;
    std::atomic<std::uint64_t> count{0};
  };

  explicit metric_series(std::vector<time_span> bounds) : bounds_(std::move(bounds)) {
    for (histogram& each : durations_) each.counts = decltype(each.counts)(bounds_.size() + 1);
    for (const auto name :
         {attempt_event::name, hit_event::name, miss_event::name, retry_event::name}) {
      counter_of(name, {});
    }
  }

  void count(const any_event& event) {
    const auto* outcome = event.as<outcome_event>();
    if (outcome == nullptr) {
      counter_of(event.name(), event.kind()).count.fetch_add(1, std::memory_order_relaxed);
      return;
    }
    histogram& chosen = durations_[place_of(*outcome)];
    const auto bound =
        std::ranges::find_if(bounds_, [&](time_span each) { return outcome->duration <= each; });
    chosen.counts[static_cast<std::size_t>(bound - bounds_.begin())].fetch_add(
        1, std::memory_order_relaxed);
    chosen.seconds.fetch_add(std::chrono::duration<double>(outcome->duration).count(),
                             std::memory_order_relaxed);
  }

  const std::array<histogram, outcomes.size()>& durations() const noexcept { return durations_; }
  std::span<const std::unique_ptr<counter>> counters() const noexcept {
    return {counters_.data(), used_};
  }

 private:
  static std::size_t place_of(const outcome_event& outcome) noexcept {
    if (outcome.error == nullptr) return static_cast<std::size_t>(outcome.source);
    if (outcome.error->code() == errc::cancelled) return 6;
    return is_rejection(*outcome.error) ? 5 : 4;
  }

  counter* find(std::string_view name, std::string_view kind) const noexcept {
    for (const auto& each : counters()) {
      if (each->name == name && each->kind == kind) return each.get();
    }
    return nullptr;
  }

  counter& counter_of(std::string_view name, std::string_view kind) {
    if (counter* const known = find(name, kind)) return *known;
    const std::lock_guard lock(mutex_);
    if (used_ >= max_counters - 1 && find(name, kind) == nullptr) {
      name = "other";
      kind = {};
    }
    if (counter* const known = find(name, kind)) return *known;
    counters_[used_] = std::make_unique<counter>(std::string(name), std::string(kind));
    return *counters_[used_++];
  }

  const std::vector<time_span> bounds_;
  std::array<histogram, outcomes.size()> durations_;
  std::mutex mutex_;
  std::array<std::unique_ptr<counter>, max_counters> counters_;
  std::atomic<std::size_t> used_{0};
};

}  // namespace holdfast::detail
