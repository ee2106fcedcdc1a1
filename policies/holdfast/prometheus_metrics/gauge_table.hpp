// The gauges of one scrape, added up by their labels.
#pragma once

#include <holdfast/base/config.hpp>
#include <holdfast/gauge.hpp>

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
  void read(tracked_source& source, const std::string& labels);
  std::string render() const;

 private:
  struct family {
    std::string help;
    std::map<std::string, double> by_labels;
  };

  std::map<std::string, family> families_;
};

}  // namespace holdfast::detail
