// The spans of time that a response names, in seconds or as dates.
#pragma once

#include <holdfast/core/environment.hpp>
#include <holdfast/http/message.hpp>

#include <curl/curl.h>

namespace holdfast::http::detail {

/// Nothing unless it is all digits. A number too large to hold is `forever`.
inline std::optional<time_span> seconds_in(std::string_view text) {
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) return {};
  const std::optional<std::int64_t> count = codec<std::int64_t>::decode(text);
  return count ? time_span(std::chrono::seconds(*count)) : forever;
}

inline std::optional<std::chrono::seconds> date_in(std::string_view text) {
  const std::time_t date = curl_getdate(std::string(text).c_str(), nullptr);
  return date != -1 ? std::optional(std::chrono::seconds(date)) : std::nullopt;
}

/// Never negative. It counts from the response's own `Date`, if it has one, since the server's
/// clock need not agree with ours.
inline std::optional<time_span> time_until(std::string_view date, const response& answer,
                                           const environment& env) {
  const std::optional<std::chrono::seconds> then = date_in(date);
  if (!then) return {};
  const std::optional<std::chrono::seconds> sent = date_in(answer.headers["Date"]);
  const std::chrono::duration<double> left =
      sent ? *then - *sent : *then - std::chrono::duration<double>(env.since_1970());
  return std::max(time_span(left), time_span());
}

inline std::optional<time_span> retry_after_in(const response& answer, const environment& env) {
  const std::string_view text = trimmed(answer.headers["Retry-After"]);
  const std::optional<time_span> seconds = seconds_in(text);
  return seconds || text.empty() ? seconds : time_until(text, answer, env);
}

}  // namespace holdfast::http::detail
