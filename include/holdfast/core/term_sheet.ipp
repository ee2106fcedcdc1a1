#pragma once

#include <holdfast/core/term_sheet.hpp>

namespace holdfast::detail {

void add_tag(std::vector<std::string>& tags, std::string_view name) {
  require_tag(name);
  const auto place = std::lower_bound(tags.begin(), tags.end(), name);
  if (place != tags.end() && *place == name) return;
  if (tags.size() == max_tags) {
    refuse("the number of a value's tags", "at most " + std::to_string(max_tags), "more");
  }
  tags.emplace(place, name);
}

void term_sheet::keep_for(int attempt, time_span ttl) {
  const std::lock_guard lock(mutex_);
  those_of(attempt).ttl = ttl;
}

void term_sheet::tag(int attempt, std::string_view name) {
  const std::lock_guard lock(mutex_);
  add_tag(those_of(attempt).tags, name);
}

void term_sheet::adopt(const value_terms& terms) {
  const std::lock_guard lock(mutex_);
  those_of(0) = terms;
}

value_terms& term_sheet::those_of(int attempt) {
  const auto number = static_cast<std::uint16_t>(attempt);
  is_written_ = true;
  for (auto each = by_attempt_.rbegin(); each != by_attempt_.rend(); ++each) {
    if (each->first == number) return each->second;
  }
  return by_attempt_.emplace_back(number, value_terms()).second;
}

value_terms term_sheet::take_those_of(int attempt) {
  const std::lock_guard lock(mutex_);
  return std::exchange(those_of(attempt), {});
}

}  // namespace holdfast::detail
