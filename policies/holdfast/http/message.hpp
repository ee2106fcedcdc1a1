// A request, a response, and the form in which an async store holds a response.
#pragma once

#include <holdfast/base/codec.hpp>
#include <holdfast/http/headers.hpp>

namespace holdfast::http {

struct request {
  std::string method = "GET";
  std::string url{};
  http::headers headers{};
  std::string body{};
};

namespace detail {

/// What few responses have. It is apart, since each policy moves every response.
struct response_notes {
  std::string redirected_to;
  std::string variant;
};

}  // namespace detail

struct response {
  /// The URL that it came from, with no user or password. Empty if there was no redirect.
  std::string_view redirected_to() const noexcept {
    return notes ? notes->redirected_to : std::string_view();
  }

  /// For a cache: a digest of the request's fields that `Vary` names, or `*` if it is for one
  /// request alone.
  std::string_view variant() const noexcept { return notes ? notes->variant : std::string_view(); }

  friend bool operator==(const response& one, const response& other) {
    return one.status == other.status && one.headers == other.headers && one.body == other.body &&
           one.redirected_to() == other.redirected_to() && one.variant() == other.variant();
  }

  int status = 200;
  http::headers headers{};
  std::string body{};  ///< Decompressed.
  std::shared_ptr<const detail::response_notes> notes{};
};

namespace detail {

inline void annotate(response& answer, std::string redirected_to, std::string variant) {
  answer.notes.reset();
  if (redirected_to.empty() && variant.empty()) return;
  answer.notes = std::make_shared<const response_notes>(
      response_notes{std::move(redirected_to), std::move(variant)});
}

}  // namespace detail

/// Whether sending it twice does no more than sending it once: by its method, or because it has an
/// `Idempotency-Key`.
inline bool is_idempotent(const request& asked) noexcept {
  for (const char* method : {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"}) {
    if (detail::same_name(detail::trimmed(asked.method), method)) return true;
  }
  return !detail::trimmed(asked.headers["Idempotency-Key"]).empty();
}

}  // namespace holdfast::http

/// Each part is its size, a colon and its bytes: the status, URL, variant and body, and then each
/// field's name and value.
template <>
struct holdfast::codec<holdfast::http::response> {
  static constexpr std::string_view name = "http.response/1";

  static std::string encode(const http::response& answer) {
    std::string bytes;
    const auto put = [&](const auto&... parts) {
      (bytes.append(std::to_string(parts.size())).append(":").append(parts), ...);
    };
    put(std::to_string(answer.status), answer.redirected_to(), answer.variant(), answer.body);
    for (const auto& [field, value] : answer.headers) put(field, value);
    return bytes;
  }

  static std::optional<http::response> decode(std::string_view bytes) {
    std::vector<std::string> parts;
    while (!bytes.empty()) {
      const std::size_t colon = bytes.find(':');
      const auto size = codec<std::size_t>::decode(bytes.substr(0, colon));
      if (colon == std::string_view::npos || !size || *size >= bytes.size() - colon) return {};
      parts.emplace_back(bytes.substr(colon + 1, *size));
      bytes.remove_prefix(colon + 1 + *size);
    }
    const bool is_whole = parts.size() >= 4 && parts.size() % 2 == 0;
    const std::optional<int> status = is_whole ? codec<int>::decode(parts[0]) : std::nullopt;
    if (!status) return {};
    http::response answer{*status, {}, std::move(parts[3])};
    http::detail::annotate(answer, parts[1], parts[2]);
    for (std::size_t at = 4; at < parts.size(); at += 2)
      answer.headers.add(parts[at], parts[at + 1]);
    return answer;
  }
};
