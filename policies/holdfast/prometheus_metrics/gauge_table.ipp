#pragma once

#include <holdfast/prometheus_metrics/gauge_table.hpp>
#include <holdfast/prometheus_metrics/text_format.hpp>

namespace holdfast::detail {

void gauge_table::read(tracked_source& source, const std::string& labels) {
  std::set<std::string> seen;
  source.read_gauges([&](const gauge& each) {
    std::string all = labels;
    const auto add = [&](const std::string& label) { all.append(all.empty() ? "" : ",") += label; };
    if (!each.policy.empty()) add(prometheus::label("policy", each.policy));
    if (!each.label.empty()) add(prometheus::label(each.label, each.kind));
    // Prometheus takes an empty label for none.
    if (each.partition && source.max_partitions != 0 &&
        !prometheus::escaped(*each.partition, true).empty()) {
      const std::string label = prometheus::label("partition", *each.partition);
      if (source.labelled.size() < source.max_partitions) source.labelled.insert(label);
      if (source.labelled.contains(label)) add(*seen.insert(label).first);
    }
    family& its = families_["holdfast_" + prometheus::name_from(each.name)];
    if (its.help.empty()) its.help = each.help;
    its.by_labels[all] += each.value;
  });
  source.labelled = std::move(seen);
}

std::string gauge_table::render() const {
  std::string text;
  for (const auto& [name, its] : families_) {
    text += prometheus::heading(name, name.ends_with("_total") ? "counter" : "gauge", its.help);
    for (const auto& [labels, value] : its.by_labels)
      text += prometheus::sample(name, labels, value);
  }
  return text;
}

}  // namespace holdfast::detail
