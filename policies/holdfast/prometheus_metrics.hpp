// Observers that count events and time calls, and their totals and the gauges in the Prometheus
// text format.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/codec.hpp>
#include <holdfast/prometheus_metrics/gauge_table.hpp>
#include <holdfast/prometheus_metrics/metric_series.hpp>

#include <map>

namespace holdfast {

struct track_options {
  /// How many partitions get a label. The rest are added up, under none.
  std::size_t max_partitions = 0;
};

/// Thread-safe. Its observers may outlive it.
class prometheus_metrics {
 public:
  prometheus_metrics() : prometheus_metrics(default_bounds()) {}

  /// The upper bounds of the latency histograms, in any order.
  explicit prometheus_metrics(std::vector<time_span> bounds);

  /// For `observe_options`. Those with one `pipeline` label count together.
  event_observer observer(std::string_view pipeline);

  /// From now on `render` reads the gauges of a copy of `source`, in place of whatever had that
  /// `pipeline` label. It is a pipeline, a policy that is a handle, or a `shared_ptr` to a source.
  template <gauge_source Source>
  void track(std::string_view pipeline, const Source& source, const track_options& given = {}) {
    track(pipeline, std::make_shared<const Source>(source), given);
  }

  template <gauge_source Source>
  void track(std::string_view pipeline, std::shared_ptr<Source> source,
             const track_options& given = {}) {
    require_set("what is tracked", source);
    add(pipeline,
        {[source](const gauge_reader& read) { source->read_gauges(read); }, given.max_partitions});
  }

  void untrack(std::string_view pipeline);

  /// The body of a response of type `text/plain; version=0.0.4`.
  std::string render() const;

 private:
  static std::vector<time_span> default_bounds();
  void add(std::string_view pipeline, detail::tracked_source source);
  std::string render(const detail::metric_series::histogram& calls,
                     const std::string& labels) const;

  std::vector<time_span> bounds_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<detail::metric_series>> series_;  // By label.
  mutable std::map<std::string, detail::tracked_source> tracked_;         // The same.
};

}  // namespace holdfast
