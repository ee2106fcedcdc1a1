// What a client is told besides its policies' options.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/core/outcome.hpp>
#include <holdfast/http/message.hpp>

#include <functional>

namespace holdfast::http {

/// It gives a `response` or a `result<response>`, and may be a coroutine.
template <class Answer>
concept answers_requests =
    std::copy_constructible<Answer> &&
    std::same_as<holdfast::detail::value_in_t<std::invoke_result_t<const Answer&, const request&>>,
                 response>;

/// Stands in for libcurl and the network, as in a test. Its function is given each request as it
/// would be sent, on the caller's executor, and must not block.
class transport {
 public:
  transport() = default;

  template <class Answer>
    requires(!std::same_as<Answer, transport>) && answers_requests<Answer>
  transport(Answer answer)
      : answer_([answer = std::move(answer)](const request& asked) { return ask(answer, asked); }) {
  }

  explicit operator bool() const noexcept { return static_cast<bool>(answer_); }
  task<result<response>> operator()(const request& asked) const { return answer_(asked); }

 private:
  template <answers_requests Answer>
  static task<result<response>> ask(const Answer& answer, const request& asked) {
    auto call = [&] { return answer(asked); };
    co_return co_await holdfast::detail::awaited_outcome_of(call);
  }

  std::function<task<result<response>>(const request&)> answer_;
};

struct client_options {
  std::size_t max_body_size = std::size_t{64} * 1024 * 1024;  ///< After decompression.
  int max_redirects = 10;  ///< With zero a redirect is the answer.

  /// The authorities to trust, in place of the system's. If empty, `SSL_CERT_FILE` may name them.
  std::string ca_file{};
  std::string cert_file{};  ///< The client's own certificate, as PEM.
  std::string key_file{};   ///< Its key, unless that is in `cert_file`.

  /// A proxy's URL, or empty for none. Only if it is not set do `https_proxy`, `no_proxy` and their
  /// kin decide.
  std::optional<std::string> proxy{};

  /// More headers that are harmless, besides `Accept`, `User-Agent` and the like. Every other one
  /// keeps cached answers apart, and follows no redirect to another origin.
  std::vector<std::string> neutral_headers{};

  http::transport transport{};

  /// For the look-up, the connection and the TLS handshake together. A host's first address has at
  /// most half of it.
  time_span connect_timeout = std::chrono::seconds(6);
};

namespace detail {

inline client_options checked(client_options given) {
  require_not_negative("http::client_options.max_redirects", given.max_redirects);
  if (given.cert_file.empty() && !given.key_file.empty())
    holdfast::detail::refuse("http::client_options.cert_file", "set beside key_file", "empty");
  const char* const named = std::getenv("SSL_CERT_FILE");
  if (given.ca_file.empty() && named != nullptr) given.ca_file = named;
  require_positive("http::client_options.connect_timeout", given.connect_timeout);
  for (std::string& name : given.neutral_headers) name = std::string(trimmed(name));
  return given;
}

}  // namespace detail
}  // namespace holdfast::http
