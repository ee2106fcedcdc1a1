#pragma once

#include <holdfast/base/require.hpp>

namespace holdfast {

void require_positive(std::string_view name, time_span value) {
  if (value.count() <= 0) detail::refuse(name, "positive", detail::to_text(value));
}

void require_not_negative(std::string_view name, time_span value) {
  if (value.count() < 0) detail::refuse(name, "zero or more", detail::to_text(value));
}

void require_between(std::string_view name, double value, double least, double most) {
  if (value >= least && value <= most) return;
  const auto text = [](double number) { return (std::ostringstream() << number).str(); };
  detail::refuse(name, "from " + text(least) + " to " + text(most), text(value));
}

void require_between(std::string_view name, time_span value, time_span least, time_span most) {
  if (value >= least && value <= most) return;
  detail::refuse(name, "from " + detail::to_text(least) + " to " + detail::to_text(most),
                 detail::to_text(value));
}

void require_key(std::string_view key) {
  if (key.empty() || key.size() > max_key_size) detail::refuse_key(key.size());
}

void require_tag(std::string_view name) {
  if (!name.empty() && name.size() <= max_tag_size) return;
  detail::refuse("a tag", "1 to " + std::to_string(max_tag_size) + " bytes",
                 name.empty() ? "empty" : std::to_string(name.size()) + " bytes");
}

}  // namespace holdfast
