// The ways in which a request fails, and the kind of each, by which the policies treat it.
#pragma once

#include <holdfast/failure_kind.hpp>
#include <holdfast/http/message.hpp>

namespace holdfast::http {

enum class errc {
  invalid_url = 1,     ///< It is malformed, or neither http nor https.
  invalid_request,     ///< The method or a header cannot be sent.
  connect_failed,      ///< Nothing was sent: the look-up, the connection or the handshake failed.
  bad_certificate,     ///< Nothing was sent: a certificate is not trusted, or cannot be read.
  broken_transfer,     ///< The request may have arrived, but no whole answer did.
  too_large,           ///< The body is beyond `max_body_size`, or the headers beyond their limit.
  too_many_redirects,  ///< Beyond `max_redirects`, or in a circle.
  bad_encoding,        ///< The body is not compressed in the way that it says.
};

}  // namespace holdfast::http

template <>
struct std::is_error_code_enum<holdfast::http::errc> : std::true_type {};

namespace holdfast::http {

namespace detail {

/// The code of a status is its number.
class error_category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "holdfast.http"; }

  std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::invalid_url: return "invalid URL";
      case errc::invalid_request: return "invalid request";
      case errc::connect_failed: return "could not connect";
      case errc::bad_certificate: return "bad certificate";
      case errc::broken_transfer: return "the transfer broke";
      case errc::too_large: return "the response is too large";
      case errc::too_many_redirects: return "too many redirects";
      case errc::bad_encoding: return "the body cannot be decoded";
    }
    return "status " + std::to_string(code);
  }

  std::error_condition default_error_condition(int code) const noexcept override {
    for (const int status : {408, 429, 500, 502, 503, 504}) {
      if (code == status) return failure_kind::transient;
    }
    if (code >= 400) return code < 500 ? failure_kind::answer : failure_kind::permanent;
    switch (static_cast<errc>(code)) {
      case errc::connect_failed:
      case errc::broken_transfer: return failure_kind::transient;
      case errc::bad_certificate: return failure_kind::permanent;
      default: return failure_kind::callers_fault;
    }
  }
};

}  // namespace detail

/// The code of the failure for a status of 400 or more: `error.code() == status_code(404)`.
inline std::error_code status_code(int status) noexcept {
  return {status, holdfast::detail::lasting_category<detail::error_category>()};
}

inline std::error_code make_error_code(errc code) noexcept {
  return status_code(static_cast<int>(code));
}

namespace detail {

struct described_error {
  std::error_code code() const noexcept { return own_code; }
  const std::string& message() const noexcept { return line; }

  std::error_code own_code;
  std::string line;
};

struct status_error : response, server_delay, described_error {};

/// "GET http://host/path: could not connect: why". Either text may be empty.
inline described_error describe(std::error_code code, std::string_view what, std::string_view why) {
  std::string line(what);
  line.append(what.empty() ? "" : ": ").append(code.message());
  return {code, std::move(line.append(why.empty() ? "" : ": ").append(why))};
}

inline failure failed(errc code, std::string_view what, std::string_view why) {
  return fail(describe(code, what, why));
}

inline bool was_never_sent(const failure& error) noexcept {
  const std::error_code code = error.code();
  return code == errc::connect_failed || code == errc::bad_certificate || code == errc::invalid_url;
}

}  // namespace detail
}  // namespace holdfast::http
