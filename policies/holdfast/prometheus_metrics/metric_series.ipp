#pragma once

#include <holdfast/prometheus_metrics/metric_series.hpp>

namespace holdfast::detail {

metric_series::metric_series(std::vector<time_span> bounds) : bounds_(std::move(bounds)) {
  for (histogram& each : durations_) each.counts = decltype(each.counts)(bounds_.size() + 1);
  // A counter that is born at 1 hides its first event from increase(). The frequent come first.
  for (const char* name : {"attempt", "hit", "miss", "retry", "join", "hedge", "over_budget",
                           "store_failure", "fallback", "refresh_failure"}) {
    counter_of(name, {});
  }
  const auto with_kinds = [this](const char* name, std::initializer_list<const char*> kinds) {
    for (const char* kind : kinds) counter_of(name, kind);
  };
  with_kinds("rejection",
             {"circuit_open", "rate_limited", "bulkhead_full", "overloaded", "custom"});
  with_kinds("timeout", {"attempt", "total"});
  with_kinds("state_change", {"open", "half_open", "closed"});
  with_kinds("limit_change", {"up", "down"});
  with_kinds("replica", {"ejected", "returned"});
  with_kinds("chaos", {"failure", "latency"});
}

void metric_series::count(const any_event& event) {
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

std::span<const std::unique_ptr<metric_series::counter>> metric_series::counters() const noexcept {
  return {counters_.data(), used_};
}

std::size_t metric_series::place_of(const outcome_event& outcome) noexcept {
  if (outcome.error == nullptr) return static_cast<std::size_t>(outcome.source);
  if (outcome.error->code() == errc::cancelled) return 6;
  return is_rejection(*outcome.error) ? 5 : 4;
}

metric_series::counter* metric_series::find(std::string_view name,
                                            std::string_view kind) const noexcept {
  for (const auto& each : counters()) {
    if (each->name == name && each->kind == kind) return each.get();
  }
  return nullptr;
}

metric_series::counter& metric_series::counter_of(std::string_view name, std::string_view kind) {
  if (counter* const known = find(name, kind)) return *known;
  const std::lock_guard lock(mutex_);
  if (used_ >= max_counters - 1 && find(name, kind) == nullptr) {
    name = "other";
    kind = {};
  }
  if (counter* const known = find(name, kind)) return *known;
  auto added = std::make_unique<counter>();
  added->name = name;
  added->kind = kind;
  counters_[used_] = std::move(added);
  return *counters_[used_++];
}

}  // namespace holdfast::detail
