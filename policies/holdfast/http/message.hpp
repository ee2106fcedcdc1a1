// A request, a response, and the form in which an async store holds a response.
#pragma once

#include <holdfast/codec.hpp>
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
  std::string redirected_to{};
  std::string variant{};
  std::optional<std::int64_t> made_at{};  ///< For a cache: when its age was zero, in ms since 1970.
  std::int64_t asked_at = 0;              ///< By the `change_log`. A store does not keep it.
};

}  // namespace detail

struct response {
  /// The URL that it came from, with no user or password. Empty if there was no redirect.
  std::string_view redirected_to() const noexcept {
    return notes ? notes->redirected_to : std::string_view();
  }

  /// For a cache: a digest of the request's fields that `Vary` names and a random number, or `*`
  /// if it is for one request alone.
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

inline void annotate(response& answer, response_notes notes) {
  const bool has_any = !notes.redirected_to.empty() || !notes.variant.empty() || notes.made_at;
  answer.notes = has_any ? std::make_shared<const response_notes>(std::move(notes)) : nullptr;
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

/// Each part is its size, a colon and its bytes: the status, URL, variant and body, each field's
/// name and value, and then `made_at` if it has that.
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
    if (answer.notes && answer.notes->made_at) put(std::to_string(*answer.notes->made_at));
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
    const std::optional<int> status =
        parts.size() >= 4 ? codec<int>::decode(parts[0]) : std::nullopt;
    if (!status) return {};
    http::response answer{*status, {}, std::move(parts[3])};
    const auto made_at = codec<std::int64_t>::decode(parts.size() % 2 != 0 ? parts.back() : "");
    if (!made_at && parts.size() % 2 != 0) return {};
    http::detail::annotate(answer, {parts[1], parts[2], made_at});
    for (std::size_t at = 4; at + 1 < parts.size(); at += 2)
      answer.headers.add(parts[at], parts[at + 1]);
    return answer;
  }
};
