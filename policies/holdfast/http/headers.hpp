// The header fields of a request or a response.
#pragma once

#include <holdfast/base/config.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast::http {

namespace detail {

// These two know only ASCII, whatever the locale is.
constexpr char lower(char c) noexcept { return c >= 'A' && c <= 'Z' ? char(c + ('a' - 'A')) : c; }
constexpr char upper(char c) noexcept { return c >= 'a' && c <= 'z' ? char(c - ('a' - 'A')) : c; }

inline bool same_name(std::string_view one, std::string_view other) noexcept {
  return std::ranges::equal(one, other, {}, lower, lower);
}

inline std::string_view trimmed(std::string_view text, std::string_view blanks = " \t") noexcept {
  const auto is_blank = [&](char c) { return std::ranges::find(blanks, c) != blanks.end(); };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace detail

/// Names and values, in order. A name may come twice, and is found whatever its case.
class headers : public std::vector<std::pair<std::string, std::string>> {
 public:
  using vector::erase;
  using vector::vector;
  using vector::operator[];

  const_iterator find(std::string_view name) const noexcept {
    return std::find_if(begin(), end(), named{name});
  }

  bool contains(std::string_view name) const noexcept { return find(name) != end(); }

  /// The first value of that name. It refers to these headers.
  std::optional<std::string_view> get(std::string_view name) const noexcept {
    const auto found = find(name);
    return found != end() ? std::optional<std::string_view>(found->second) : std::nullopt;
  }

  /// The same, but empty if there is none.
  std::string_view operator[](std::string_view name) const noexcept {
    return get(name).value_or("");
  }

  /// The items of a field that is a list, such as `Vary`, from all the lines of that name.
  std::vector<std::string_view> items(std::string_view name) const {
    std::vector<std::string_view> found;
    for (const auto& field : *this) {
      if (named{name}(field)) split(field.second, found);
    }
    return found;
  }

  void add(std::string_view name, std::string_view value) { push_back(value_type(name, value)); }

  /// In place of all of that name.
  void set(std::string_view name, std::string_view value) {
    value_type field(name, value);
    erase(field.first);
    push_back(std::move(field));
  }

  void erase(std::string_view name) {
    const std::string own(name);  // It may be that of a field which goes.
    erase(std::remove_if(begin(), end(), named{own}), end());
  }

 private:
  struct named {
    bool operator()(const value_type& field) const noexcept {
      return detail::same_name(field.first, name);
    }
    std::string_view name;
  };

  static void split(std::string_view list, std::vector<std::string_view>& into) {
    bool is_quoted = false;
    for (std::size_t from = 0, at = 0; at <= list.size(); ++at) {
      if (at < list.size() && list[at] == '"') is_quoted = !is_quoted;
      if (at < list.size() && (is_quoted || list[at] != ',')) continue;
      const std::string_view item = detail::trimmed(list.substr(from, at - from));
      if (!item.empty()) into.push_back(item);
      from = at + 1;
    }
  }
};

}  // namespace holdfast::http
