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
  if (!key.empty() && key.size() <= max_key_size) return;
  detail::refuse("the key", "1 to " + std::to_string(max_key_size) + " bytes",
                 key.empty() ? "empty" : std::to_string(key.size()) + " bytes");
}

void require_tag(std::string_view name) {
  if (!name.empty() && name.size() <= max_tag_size) return;
  detail::refuse("a tag", "1 to " + std::to_string(max_tag_size) + " bytes",
                 name.empty() ? "empty" : std::to_string(name.size()) + " bytes");
}

std::string detail::to_text(std::chrono::nanoseconds span) {
  if (span == forever) return "forever";
  auto count = span.count();
  for (const char* unit : {"ns", "us", "ms"}) {
    if (count % 1000 != 0) return std::to_string(count) + unit;
    count /= 1000;
  }
  return std::to_string(count) + "s";
}

void detail::refuse(std::string_view name, std::string_view rule, std::string_view value) {
  std::string message = "holdfast: ";
  message.append(name).append(" must be ").append(rule).append(", but is ").append(value);
  throw std::invalid_argument(message);
}

}  // namespace holdfast
