// The spans of time that a response names, in seconds or as dates.
#pragma once

#include <holdfast/codec.hpp>
#include <holdfast/environment.hpp>
#include <holdfast/http/errors.hpp>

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

/// Some servers send a fraction, which is rounded up, or the same number twice.
inline std::optional<time_span> retry_after_in(const response& answer, const environment& env) {
  const std::string_view text = trimmed(answer.headers["Retry-After"]);
  const std::size_t end = std::min(text.find_first_of(".,"), text.size());
  const std::optional<time_span> whole = seconds_in(text.substr(0, end));
  if (!whole) return text.empty() ? std::nullopt : time_until(text, answer, env);
  const std::string_view rest = text.substr(end);
  const bool has_more = rest.starts_with('.') && rest.find_first_not_of(".0") != rest.npos;
  return later(time_point(*whole), std::chrono::seconds(has_more ? 1 : 0)).time_since_epoch();
}

inline std::int64_t in_milliseconds(std::chrono::nanoseconds span) noexcept {
  return std::chrono::duration_cast<std::chrono::milliseconds>(span).count();
}

/// Of several values the first counts, and one that is no number is ignored (RFC 9111, 5.1).
inline time_span stated_age(const response& answer) {
  return seconds_in(trimmed(before(',', answer.headers["Age"]))).value_or(time_span());
}

/// When its age was zero. Only `Age` counts, since the server's clock need not agree with ours.
inline std::int64_t made_at(const response& answer, const environment& env) {
  return in_milliseconds(env.since_1970()) - in_milliseconds(stated_age(answer));
}

/// The age of a response that a cache has kept.
inline std::chrono::seconds age_of(const response& stored, const environment& env) noexcept {
  const std::int64_t now = in_milliseconds(env.since_1970());
  const std::int64_t made = stored.notes ? stored.notes->made_at.value_or(now) : now;
  return std::chrono::seconds((now - std::clamp(made, now - in_milliseconds(forever), now)) / 1000);
}

}  // namespace holdfast::http::detail
