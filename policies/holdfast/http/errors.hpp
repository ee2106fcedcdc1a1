// The objects in the client's failures.
#pragma once

#include <holdfast/failure_kind.hpp>
#include <holdfast/http/text.hpp>
#include <holdfast/http_message.hpp>

namespace holdfast::http::detail {

struct described_error {
  std::error_code code() const noexcept { return own_code; }
  const std::string& message() const noexcept { return line; }

  std::error_code own_code;
  std::string line;
};

struct status_error : response, server_delay, described_error {};

/// "GET http://host/path: could not connect: why". Either text may be empty.
inline std::string describe(std::error_code code, std::string_view what, std::string_view why) {
  return joined(what, what.empty() ? "" : ": ", code.message(), why.empty() ? "" : ": ", why);
}

inline failure failed(errc code, std::string_view what, std::string_view why) {
  return fail(described_error{code, describe(code, what, why)});
}

inline std::string body_beyond(std::size_t max_size) {
  return "its body is beyond max_body_size, " + std::to_string(max_size) + " bytes";
}

inline bool was_never_sent(const failure& error) noexcept {
  const std::error_code code = error.code();
  return code == errc::connect_failed || code == errc::bad_certificate || code == errc::invalid_url;
}

}  // namespace holdfast::http::detail
