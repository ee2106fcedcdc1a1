// What a study gives: its runs, the columns of its table and the curves of its plot.
#pragma once

#include <functional>
#include <iomanip>
#include <ostream>
#include <sstream>

#include "timeline.hpp"

namespace outages {

struct column {
  std::string title;
  int width;
  std::function<std::string(const timeline&)> cell;
};

struct panel {
  std::string title;
  int top_value;
  int step;
  std::function<double(const timeline&, period)> value;
};

struct study {
  std::string title;
  std::vector<timeline> runs;  ///< The baselines first.
  std::vector<column> columns;
  std::array<panel, 2> panels;
};

inline std::string figure(double value, int decimals, const char* unit = "") {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value << unit;
  return text.str();
}

inline column successes_column(std::string title, period span) {
  return {std::move(title), 12, [=](auto& run) { return figure(run.success_rate(span), 1, "%"); }};
}

inline column latency_column(std::size_t percent, period span) {
  return {'p' + std::to_string(percent), 9,
          [=](auto& run) { return figure(run.percentile(percent, span), 0, " ms"); }};
}

inline column recovery_column() { return {"to recover", 12, time_to_recover}; }

inline panel successes_panel() {
  return {"Calls that succeed, %", 100, 25, &timeline::success_rate};
}

inline panel tail_panel(int top_value, int step) {
  return {"99th percentile of successes, ms", top_value, step,
          [](const timeline& run, period span) { return run.percentile(99, span); }};
}

inline void print_table(std::ostream& out, const study& shown) {
  constexpr int name_width = 23;
  out << std::setw(name_width) << "";
  for (const column& each : shown.columns) out << std::setw(each.width) << each.title;
  for (const timeline& run : shown.runs) {
    out << '\n' << std::left << std::setw(name_width) << run.name << std::right;
    for (const column& each : shown.columns) out << std::setw(each.width) << each.cell(run);
  }
  out << '\n';
}

}  // namespace outages
