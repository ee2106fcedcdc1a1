// Observers that count events and time calls, and their totals in the Prometheus text format.
#pragma once

#include <holdfast/base/codec.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/prometheus_metrics/metric_series.hpp>

#include <map>

namespace holdfast {

/// Thread-safe. Its observers may outlive it.
class prometheus_metrics {
 public:
  prometheus_metrics() : prometheus_metrics(default_bounds()) {}

  /// The upper bounds of the latency histograms, in any order.
  HOLDFAST_DECL explicit prometheus_metrics(std::vector<time_span> bounds);

  /// For `observe_options`. Those with one `pipeline` label count together.
  HOLDFAST_DECL event_observer observer(std::string_view pipeline);

  /// The body of a response of type `text/plain; version=0.0.4`.
  HOLDFAST_DECL std::string render() const;

 private:
  HOLDFAST_DECL static std::vector<time_span> default_bounds();
  HOLDFAST_DECL static std::string heading(const std::string& name, const char* type,
                                           const char* help);

  /// The format is UTF-8, so other bytes are left out.
  HOLDFAST_DECL static std::string label(const char* name, std::string_view value);

  template <encodable Number>
  static std::string sample(const std::string& name, const std::string& labels, Number value) {
    return name + '{' + labels + "} " + codec<Number>::encode(value) + '\n';
  }

  HOLDFAST_DECL std::string render(const detail::metric_series::histogram& calls,
                                   const std::string& labels) const;

  std::vector<time_span> bounds_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<detail::metric_series>> series_;  // By label.
};

}  // namespace holdfast

#ifndef HOLDFAST_COMPILED
#include <holdfast/prometheus_metrics.ipp>
#endif
