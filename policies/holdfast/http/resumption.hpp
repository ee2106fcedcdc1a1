// Whether the rest of a body can be asked for, and whether an answer is that rest (RFC 9110, 14).
#pragma once

#include <holdfast/http/times.hpp>

namespace holdfast::http::detail {

struct content_range {
  std::uint64_t first;
  std::optional<std::uint64_t> total;
};

/// From "bytes 100-199/1000".
inline std::optional<content_range> range_in(const response& answer) {
  std::string_view text = answer.headers["Content-Range"];
  if (!same_name(text.substr(0, 5), "bytes")) return std::nullopt;
  text = trimmed<'='>(text.substr(5));
  const auto first = codec<std::uint64_t>::decode(before('-', text));
  if (!first) return std::nullopt;
  return content_range{*first, codec<std::uint64_t>::decode(text.substr(text.find('/') + 1))};
}

/// For `If-Range`. Empty if nothing would show that the bytes have changed: a weak tag does not,
/// nor a date in the second of the response.
inline std::string validator_of(const response& answer) {
  if (const auto tag = answer.headers.get("ETag"))
    return std::string(tag->starts_with("W/") ? "" : *tag);
  const auto changed = date_in(answer.headers["Last-Modified"]);
  const auto sent = date_in(answer.headers["Date"]);
  return std::string(changed && (!sent || *sent > *changed) ? answer.headers["Last-Modified"] : "");
}

/// Whether a 206 is of the version that `first` began. Some servers ignore `If-Range`.
inline bool is_same_version(const response& part, const response& first) {
  const auto agrees = [&](std::string_view name) {
    return !part.headers.contains(name) || part.headers[name] == first.headers[name];
  };
  return (first.headers.contains("ETag") ? agrees("ETag") : agrees("Last-Modified")) &&
         agrees("Content-Encoding");
}

}  // namespace holdfast::http::detail
