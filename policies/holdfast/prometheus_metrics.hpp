// Observers that count events and time calls, and their totals in the Prometheus text format.
#pragma once

#include <holdfast/base/codec.hpp>
#include <holdfast/prometheus_metrics/metric_series.hpp>
#include <holdfast/base/require.hpp>

#include <boost/locale/encoding_utf.hpp>

#include <map>

namespace holdfast {

/// Thread-safe. Its observers may outlive it.
class prometheus_metrics {
 public:
  prometheus_metrics() : prometheus_metrics(default_bounds()) {}

  /// The upper bounds of the latency histograms, in any order.
  explicit prometheus_metrics(std::vector<time_span> bounds) : bounds_(std::move(bounds)) {
    for (const time_span each : bounds_) require_positive("a histogram's bound", each);
    std::ranges::sort(bounds_, std::less<>());
    bounds_.erase(std::unique(bounds_.begin(), bounds_.end()), bounds_.end());
    std::erase(bounds_, forever);
  }

  /// For `observe_options`. Those with one `pipeline` label count together.
  event_observer observer(std::string_view pipeline) {
    const std::lock_guard lock(mutex_);
    auto series = std::make_shared<detail::metric_series>(bounds_);
    series = series_.try_emplace(label("pipeline", pipeline), series).first->second;
    return [series](const any_event& event) { series->count(event); };
  }

  /// The body of a response of type `text/plain; version=0.0.4`.
  std::string render() const {
    std::string events = heading("holdfast_events_total", "counter", "What the policies did.");
    std::string calls =
        heading("holdfast_call_duration_seconds", "histogram", "Calls, by outcome.");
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
    return events + calls;
  }

 private:
  static std::vector<time_span> default_bounds() {
    using namespace std::chrono_literals;
    return {1ms, 5ms, 10ms, 25ms, 50ms, 100ms, 250ms, 500ms, 1s, 2500ms, 5s, 10s, 30s};
  }

  static std::string heading(const std::string& name, const char* type, const char* help) {
    return "# HELP " + name + ' ' + help + "\n# TYPE " + name + ' ' + type + '\n';
  }

  /// The format is UTF-8, so other bytes are left out.
  static std::string label(const char* name, std::string_view value) {
    std::string text = std::string(name) + "=\"";
    for (const char each : boost::locale::conv::utf_to_utf<char>(std::string(value))) {
      if (each == '\\' || each == '"' || each == '\n') text += '\\';
      text += each == '\n' ? 'n' : each;
    }
    return text + '"';
  }

  template <encodable Number>
  static std::string sample(const std::string& name, const std::string& labels, Number value) {
    return name + '{' + labels + "} " + codec<Number>::encode(value) + '\n';
  }

  std::string render(const detail::metric_series::histogram& calls,
                     const std::string& labels) const {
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

  std::vector<time_span> bounds_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<detail::metric_series>> series_;  // By label.
};

}  // namespace holdfast
