// Reads the `Link` field (RFC 8288).
#pragma once

#include <holdfast/http/text.hpp>
#include <holdfast/http_message.hpp>

namespace holdfast::http::detail {

/// Whether the parameters of a link say that it leads to the next page of this resource.
inline bool is_next(std::string_view parameters) {
  std::optional<std::string_view> relations;  // Only the first counts.
  while (!parameters.empty()) {
    const std::string_view each = take_item(parameters, ';');
    const std::string_view name = before('=', each);
    const std::string_view value = trimmed<'=', '"'>(each.substr(name.size()));
    if (same_name(trimmed(name), "anchor") && !value.empty()) return false;
    if (same_name(trimmed(name), "rel") && !relations) relations = value;
  }
  for (std::string_view rest = relations.value_or(""); !rest.empty();) {
    if (same_name(take_item(rest, ' '), "next")) return true;
  }
  return false;
}

inline std::optional<std::string_view> next_link_in(const headers& fields) {
  for (const std::string_view link : fields.items("Link")) {
    const std::size_t end = link.find('>');
    if (link.starts_with('<') && end != std::string_view::npos && is_next(link.substr(end + 1)))
      return link.substr(1, end - 1);
  }
  return std::nullopt;
}

}  // namespace holdfast::http::detail
