// Puts a request into one spelling, and refuses what could break out of its place in the message.
#pragma once

#include <holdfast/http/errors.hpp>

namespace holdfast::http::detail {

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

/// Gives what is wrong with it, if anything. No message repeats a value, which may be a secret.
inline std::optional<failure> tidy(request& asked) {
  const auto refusal = [](const std::string& why) {
    return failed(errc::invalid_request, {}, why);
  };
  trim(asked.method);
  for (char& each : asked.method) each = upper(each);
  if (!is_token(asked.method))
    return refusal("the method must be one word, with no space or line break");
  for (auto& [name, value] : asked.headers) {
    trim(name);
    trim(value);
    if (!is_token(name))
      return refusal("a header's name must be one word, with no colon, space or line break");
    if (!is_field_value(value))
      return refusal("the header " + name + " has a line break or another control character");
  }
  // Wrong ones would make the server take a part of the body for the next request.
  for (const char* name : {"Content-Length", "Transfer-Encoding"}) {
    if (asked.headers.contains(name)) asked.headers.erase(name);
  }
  return std::nullopt;
}

}  // namespace holdfast::http::detail
