// The gauges of one scrape, added up by their labels.
#pragma once

#include <holdfast/base/config.hpp>
#include <holdfast/base/gauge.hpp>

#include <map>
#include <set>
#include <string>

namespace holdfast::detail {

struct tracked_source {
  std::function<void(const gauge_reader&)> read_gauges;
  std::size_t max_partitions = 0;

  /// The partitions that have labels. Each keeps its own for as long as it exists, so that a series
  /// does not come and go.
  std::set<std::string> labelled{};
};

class gauge_table {
 public:
  /// `labels` may be empty.
  HOLDFAST_DECL void read(tracked_source& source, const std::string& labels);
  HOLDFAST_DECL std::string render() const;

 private:
  struct family {
    std::string help;
    std::map<std::string, double> by_labels;
  };

  std::map<std::string, family> families_;
};

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/prometheus_metrics/gauge_table.ipp>
#endif
