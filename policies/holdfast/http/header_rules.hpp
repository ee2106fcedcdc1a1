// Which headers are harmless. Any other may say who is asking, and is treated as a credential.
#pragma once

#include <holdfast/http/options.hpp>

#include <array>

namespace holdfast::http::detail {

template <std::ranges::range Names>
bool is_among(std::string_view name, const Names& names) noexcept {
  return std::ranges::any_of(names, [&](std::string_view each) { return same_name(each, name); });
}

/// It keeps no answers apart, unless the server says so with `Vary`.
inline bool is_neutral(std::string_view name, const client_options& given) noexcept {
  static constexpr auto known = std::to_array<std::string_view>({"Accept",
                                                                 "Accept-Charset",
                                                                 "Accept-Encoding",
                                                                 "Accept-Language",
                                                                 "User-Agent",
                                                                 "Cache-Control",
                                                                 "Pragma",
                                                                 "Connection",
                                                                 "Keep-Alive",
                                                                 "TE",
                                                                 "Priority",
                                                                 "traceparent",
                                                                 "tracestate",
                                                                 "X-Request-Id",
                                                                 "Request-Id",
                                                                 "X-Correlation-Id",
                                                                 "b3",
                                                                 "X-B3-TraceId",
                                                                 "X-B3-SpanId",
                                                                 "X-B3-ParentSpanId",
                                                                 "X-B3-Sampled",
                                                                 "X-B3-Flags",
                                                                 "X-Amzn-Trace-Id",
                                                                 "X-Cloud-Trace-Context",
                                                                 "uber-trace-id",
                                                                 "sentry-trace"});
  return is_among(name, known) || is_among(name, given.neutral_headers);
}

/// It asks for a part of the answer, or for one only in some case.
inline bool is_condition(std::string_view name) noexcept {
  return is_among(name, std::array{"Range", "If-Match", "If-None-Match", "If-Modified-Since",
                                   "If-Unmodified-Since", "If-Range"});
}

inline bool describes_body(std::string_view name) noexcept {
  return is_among(name, std::array{"Content-Type", "Content-Encoding", "Content-Language",
                                   "Content-Range", "Content-Disposition", "Content-Location",
                                   "Content-Digest", "Content-MD5", "Expect"});
}

inline bool is_for_proxy(std::string_view name) noexcept {
  return same_name(name, "Proxy-Authorization");
}

/// Whether it follows a redirect to another origin: it is neutral, or the request would mean
/// something else without it, or no server ever sees it.
inline bool may_leave_origin(std::string_view name, const client_options& given) noexcept {
  return !same_name(name, "Host") &&
         (is_neutral(name, given) || is_condition(name) || describes_body(name) ||
          is_for_proxy(name) || same_name(name, "Idempotency-Key"));
}

}  // namespace holdfast::http::detail
