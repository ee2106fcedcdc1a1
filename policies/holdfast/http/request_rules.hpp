// Which requests can be sent, and which of their headers are harmless. Any other header may say who
// is asking, and is treated as a credential.
#pragma once

#include <holdfast/http/errors.hpp>
#include <holdfast/http_client.hpp>

#include <algorithm>

namespace holdfast::http::detail {

/// It keeps no answers apart, unless the server says so with `Vary`.
inline bool is_neutral(std::string_view name, const client_options& given) noexcept {
  const bool negotiates = is_among(
      name, {"Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language", "User-Agent"});
  const bool controls =
      is_among(name, {"Cache-Control", "Pragma", "Connection", "Keep-Alive", "TE", "Priority"});
  const bool traces = is_among(
      name, {"traceparent", "tracestate", "X-Request-Id", "Request-Id", "X-Correlation-Id", "b3",
             "X-B3-TraceId", "X-B3-SpanId", "X-B3-ParentSpanId", "X-B3-Sampled", "X-B3-Flags",
             "X-Amzn-Trace-Id", "X-Cloud-Trace-Context", "uber-trace-id", "sentry-trace"});
  return negotiates || controls || traces || is_among(name, given.neutral_headers);
}

/// It asks for a part of the answer, or for one only in some case.
inline bool is_condition(std::string_view name) noexcept {
  return is_among(name, {"Range", "If-Match", "If-None-Match", "If-Modified-Since",
                         "If-Unmodified-Since", "If-Range"});
}

inline bool describes_body(std::string_view name) noexcept {
  return is_among(
      name, {"Content-Type", "Content-Encoding", "Content-Language", "Content-Range",
             "Content-Disposition", "Content-Location", "Content-Digest", "Content-MD5", "Expect"});
}

/// Whether it follows a redirect to another origin: it is neutral, or the request would mean
/// something else without it, or no server ever sees it.
inline bool may_leave_origin(std::string_view name, const client_options& given) noexcept {
  return !same_name(name, "Host") &&
         (is_neutral(name, given) || is_condition(name) || describes_body(name) ||
          is_among(name, {"Proxy-Authorization", "Idempotency-Key", "Last-Event-ID"}));
}

inline bool is_safe(std::string_view method) noexcept {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
}

inline bool is_token(std::string_view text) noexcept {
  const auto belongs = [](char c) {
    return (lower(c) >= 'a' && lower(c) <= 'z') || (c >= '0' && c <= '9') ||
           std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
  };
  return !text.empty() && std::ranges::all_of(text, belongs);
}

inline bool is_field_value(std::string_view text) noexcept {
  return std::ranges::none_of(text,
                              [](unsigned char c) { return (c < ' ' && c != '\t') || c == 127; });
}

inline void trim(std::string& text) {
  const std::string_view kept = trimmed(text);
  if (kept.size() != text.size()) text = std::string(kept);
}

// These two put it into one spelling. They give a failure if a part could break out of its place in
// the message. No message repeats a value, which may be a secret.

inline std::optional<failure> normalize(headers& fields) {
  for (auto& [name, value] : fields) {
    trim(name);
    trim(value);
    if (!is_token(name))
      return unsendable("a header's name must be one word, with no colon, space or line break");
    if (!is_field_value(value))
      return unsendable("the header " + name + " has a line break or another control character");
  }
  // Wrong ones would make the server take a part of the body for the next request.
  fields.erase("Content-Length");
  fields.erase("Transfer-Encoding");
  return std::nullopt;
}

inline std::optional<failure> normalize(request& asked) {
  trim(asked.method);
  for (char& each : asked.method) each = upper(each);
  if (!is_token(asked.method))
    return unsendable("the method must be one word, with no space or line break");
  if (asked.streamed_body && !asked.body.empty())
    return unsendable("it has both a body and streamed content");
  return normalize(asked.headers);
}

}  // namespace holdfast::http::detail
