// The studies as SVG: a row of two panels for each.
#pragma once

#include "study.hpp"

namespace outages {

inline void write_text(std::ostream& out, double x, double y, const std::string& words,
                       const std::string& attributes = "") {
  out << "<text x='" << x << "' y='" << y << "' " << attributes << '>' << words << "</text>\n";
}

class axes {
 public:
  axes(std::ostream& out, int left, int top, const panel& shown, period fault)
      : out_(out), left_(left), top_(top), shown_(shown) {
    write_text(out_, x(0), top - 12, shown.title);
    out_ << "<rect x='" << x(fault.start) << "' y='" << top << "' width='"
         << x(fault.end) - x(fault.start) << "' height='" << height << "' fill='#f3ead8'/>\n";
    for (int value = 0; value <= shown.top_value; value += shown.step) {
      out_ << "<path d='M" << x(0) << ' ' << y(value) << 'H' << x(run_seconds)
           << "' stroke='#dddddd'/>\n";
      write_text(out_, x(0) - 6, y(value) + 4, std::to_string(value), "text-anchor='end'");
    }
    for (std::size_t second = 0; second <= run_seconds; second += 10) {
      write_text(out_, x(second), y(0) + 18, std::to_string(second) + " s", "text-anchor='middle'");
    }
  }

  void draw(const timeline& run, const std::string& colour) const {
    out_ << "<path fill='none' stroke-width='2' stroke-linecap='round' stroke-linejoin='round' "
            "stroke='"
         << colour << "' d='";
    bool is_pen_down = false;
    for (std::size_t second = 0; second < run_seconds; ++second) {
      const double value = shown_.value(run, {second, second + 1});
      if (!std::isnan(value)) {
        // The step of no length shows a point that has a gap on both sides.
        out_ << (is_pen_down ? 'L' : 'M') << figure((x(second) + x(second + 1)) / 2, 1) << ','
             << figure(y(value), 1) << (is_pen_down ? "" : "h0");
      }
      is_pen_down = !std::isnan(value);
    }
    out_ << "'/>\n";
  }

 private:
  static constexpr double width = 340;
  static constexpr double height = 160;

  double x(std::size_t second) const {
    return left_ + width * static_cast<double>(second) / run_seconds;
  }
  double y(double value) const { return top_ + height * (1 - value / shown_.top_value); }

  std::ostream& out_;
  int left_;
  int top_;
  const panel& shown_;
};

inline void plot_row(std::ostream& out, int top, const study& shown) {
  write_text(out, 46, top + 24, shown.title, "font-weight='bold' font-size='15'");
  const period fault = shown.runs.front().fault;
  const std::array both{axes(out, 46, top + 84, shown.panels[0], fault),
                        axes(out, 456, top + 84, shown.panels[1], fault)};
  // From the last run back, so that the recommended one is blue in every row.
  constexpr std::array colours{"#0072b2", "#d55e00", "#555555"};
  std::size_t runs_left = shown.runs.size();
  int left = 46;
  for (const timeline& run : shown.runs) {
    const std::string colour = colours.at(--runs_left);
    out << "<path d='M" << left << ' ' << top + 42 << "h24' stroke-width='3' stroke='" << colour
        << "'/>\n";
    write_text(out, left + 30, top + 46, run.name, "fill='" + colour + "'");
    for (const axes& each : both) each.draw(run, colour);
    left += 170;
  }
  out << "<rect x='732' y='" << top + 35 << "' width='24' height='14' fill='#f3ead8'/>\n";
  write_text(out, 762, top + 46, "fault");
}

inline void plot(std::ostream& out, const std::vector<study>& studies) {
  constexpr int row_height = 280;
  const std::string size =
      "width='820' height='" + std::to_string(row_height * studies.size()) + "'";
  out << "<svg xmlns='http://www.w3.org/2000/svg' " << size
      << " font-family='sans-serif' font-size='13' fill='#222222'>\n<rect " << size
      << " fill='white'/>\n";
  int top = 0;
  for (const study& each : studies) {
    plot_row(out, top, each);
    top += row_height;
  }
  out << "</svg>\n";
}

}  // namespace outages
