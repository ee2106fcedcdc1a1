#pragma once

#include <holdfast/prometheus_metrics.hpp>
#include <holdfast/prometheus_metrics/text_format.hpp>
#include <holdfast/workers.hpp>

namespace holdfast {

prometheus_metrics::prometheus_metrics(std::vector<time_span> bounds) : bounds_(std::move(bounds)) {
  for (const time_span each : bounds_) require_positive("a histogram's bound", each);
  std::ranges::sort(bounds_, std::less<>());
  bounds_.erase(std::unique(bounds_.begin(), bounds_.end()), bounds_.end());
  std::erase(bounds_, forever);
}

event_observer prometheus_metrics::observer(std::string_view pipeline) {
  const std::lock_guard lock(mutex_);
  auto series = std::make_shared<detail::metric_series>(bounds_);
  series =
      series_.try_emplace(detail::prometheus::label("pipeline", pipeline), series).first->second;
  return [series](const any_event& event) { series->count(event); };
}

std::string prometheus_metrics::render() const {
  using namespace detail::prometheus;
  std::string events = heading("holdfast_events_total", "counter", "What the policies did.");
  std::string calls = heading("holdfast_call_duration_seconds", "histogram", "Calls, by outcome.");
  const std::lock_guard lock(mutex_);
  for (const auto& [pipeline, series] : series_) {
    for (const auto& each : series->counters()) {
      std::string labels = pipeline + ',' + label("event", each->name);
      if (!each->kind.empty()) labels += ',' + label("kind", each->kind);
      events += sample("holdfast_events_total", labels, each->count.load());
    }
    for (std::size_t at = 0; at < series->durations().size(); ++at) {
      calls += render(series->durations()[at],
                      pipeline + ',' + label("outcome", detail::metric_series::outcomes[at]));
    }
  }
  detail::gauge_table gauges;
  for (auto& [pipeline, source] : tracked_) gauges.read(source, pipeline);
  detail::tracked_source process{read_process_gauges};
  gauges.read(process, "");
  return events + calls + gauges.render();
}

std::vector<time_span> prometheus_metrics::default_bounds() {
  using namespace std::chrono_literals;
  return {1ms, 5ms, 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 2500ms, 5s, 10s, 30s};
}

void prometheus_metrics::add(std::string_view pipeline, detail::tracked_source source) {
  const std::lock_guard lock(mutex_);
  std::swap(tracked_[detail::prometheus::label("pipeline", pipeline)], source);
}

void prometheus_metrics::untrack(std::string_view pipeline) {
  decltype(tracked_)::node_type dropped;
  const std::lock_guard lock(mutex_);
  dropped = tracked_.extract(detail::prometheus::label("pipeline", pipeline));
}

std::string prometheus_metrics::render(const detail::metric_series::histogram& calls,
                                       const std::string& labels) const {
  using namespace detail::prometheus;
  const std::string name = "holdfast_call_duration_seconds";
  std::string text;
  std::uint64_t count = 0;
  for (std::size_t at = 0; at <= bounds_.size(); ++at) {
    count += calls.counts[at];
    const std::string bound =
        at < bounds_.size()
            ? codec<double>::encode(std::chrono::duration<double>(bounds_[at]).count())
            : "+Inf";
    text += sample(name + "_bucket", labels + ',' + label("le", bound), count);
  }
  return text + sample(name + "_sum", labels, calls.seconds.load()) +
         sample(name + "_count", labels, count);
}

}  // namespace holdfast
