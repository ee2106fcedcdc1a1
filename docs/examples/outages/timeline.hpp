// What every study counts in each second.
#pragma once

#include <holdfast/holdfast.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

namespace outages {

using namespace holdfast;
using namespace std::chrono_literals;

/// Whole seconds of a run, without the one at `end`.
struct period {
  bool holds(std::size_t second) const { return start <= second && second < end; }

  std::size_t start;
  std::size_t end;
};

inline constexpr std::size_t run_seconds = 40;
inline constexpr period whole_run{0, run_seconds};

inline std::size_t second_of(time_point time) {
  return static_cast<std::size_t>(time.time_since_epoch() / 1s);
}

class counter {
 public:
  /// The load outlasts the run, and what it does then is left out.
  void add(time_point time) {
    if (whole_run.holds(second_of(time))) ++counts_.at(second_of(time));
  }

  double in(period span) const {
    return std::accumulate(counts_.begin() + span.start, counts_.begin() + span.end, 0.0);
  }

  double peak() const { return std::ranges::max(counts_); }

 private:
  std::array<double, run_seconds> counts_{};
};

/// A call counts for the second in which it began.
struct timeline {
  void add_success(time_point began, time_point ended) {
    if (!whole_run.holds(second_of(began))) return;
    successes.add(began);
    latencies.at(second_of(began)).push_back(1.0 * (ended - began) / 1ms);
  }

  double success_rate(period span) const { return 100 * successes.in(span) / calls.in(span); }
  double request_rate(period span) const {
    return requests.in(span) / static_cast<double>(span.end - span.start);
  }

  /// In milliseconds, of the calls that succeeded: NaN if none did.
  double percentile(std::size_t percent, period span) const {
    std::vector<double> all;
    for (std::size_t second = span.start; second < span.end; ++second) {
      all.insert(all.end(), latencies.at(second).begin(), latencies.at(second).end());
    }
    if (all.empty()) return std::nan("");
    const auto rank = all.begin() + static_cast<std::ptrdiff_t>(all.size() * percent / 100);
    std::nth_element(all.begin(), rank, all.end());
    return *rank;
  }

  std::string name;
  period fault;
  counter calls{};
  counter successes{};
  counter requests{};
  counter to_slow_replica{};
  counter to_dead_replica{};
  std::array<std::vector<double>, run_seconds> latencies{};
};

/// From the end of the fault until `is_well` holds for every second that is left.
template <std::predicate<period> IsWell>
std::string time_after(period fault, IsWell is_well) {
  std::size_t from = run_seconds;
  while (from > fault.end && is_well(period{from - 1, from})) --from;
  return (from == run_seconds ? "over " : "") + std::to_string(from - fault.end) + " s";
}

inline std::string time_to_recover(const timeline& seen) {
  return time_after(seen.fault, [&](period second) { return seen.success_rate(second) >= 95; });
}

}  // namespace outages
