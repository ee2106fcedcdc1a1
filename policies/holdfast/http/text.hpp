// Text as HTTP has it: ASCII, whatever the locale is.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace holdfast::http::detail {

constexpr char lower(char c) noexcept { return c >= 'A' && c <= 'Z' ? char(c + ('a' - 'A')) : c; }
constexpr char upper(char c) noexcept { return c >= 'a' && c <= 'z' ? char(c - ('a' - 'A')) : c; }

inline bool same_name(std::string_view one, std::string_view other) noexcept {
  return std::ranges::equal(one, other, {}, lower, lower);
}

template <std::ranges::range Names = std::initializer_list<std::string_view>>
bool is_among(std::string_view name, const Names& names) noexcept {
  return std::ranges::any_of(names, [&](std::string_view each) { return same_name(each, name); });
}

template <char... more_blanks>
std::string_view trimmed(std::string_view text) noexcept {
  const auto is_blank = [](char c) {
    return ((c == more_blanks) || ... || (c == ' ' || c == '\t'));
  };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// All of it if it has no `mark`.
inline std::string_view before(char mark, std::string_view text) noexcept {
  return text.substr(0, text.find(mark));
}

/// Takes what is before the first `mark` off `rest`, and trims it. A mark does not count within
/// quotes, nor within the angle brackets that an item may begin with.
inline std::string_view take_item(std::string_view& rest, char mark) noexcept {
  rest = trimmed(rest);
  std::size_t end = rest.starts_with('<') ? std::min(rest.find('>'), rest.size()) : 0;
  for (bool is_quoted = false; end < rest.size() && (is_quoted || rest[end] != mark); ++end) {
    if (rest[end] == '"') is_quoted = !is_quoted;
    if (is_quoted && rest[end] == '\\') ++end;
  }
  const std::string_view item = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return trimmed(item);
}

inline std::string_view without_byte_order_mark(std::string_view text) noexcept {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string joined(const std::convertible_to<std::string_view> auto&... parts) {
  std::string text;
  text.reserve((std::string_view(parts).size() + ...));
  (text.append(parts), ...);
  return text;
}

}  // namespace holdfast::http::detail
