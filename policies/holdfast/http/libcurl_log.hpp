// Learns from libcurl that an HTTP/2 server has refused a request unprocessed (RFC 9113, 8.7).
//
// libcurl has no interface for that, so this reads its log. Words that it does not know prove
// nothing, and the request then counts as one that may have been processed.
#pragma once

#include <holdfast/codec.hpp>
#include <holdfast/http/sockets.hpp>

namespace holdfast::http::detail {

/// One line of the log. Each test is of its beginning, since a line may quote a header further on.
class log_line {
 public:
  explicit log_line(std::string_view text) noexcept : text_(text) {}

  std::optional<std::int64_t> opened_stream() const {
    if (text_.starts_with("Using Stream ID: ")) return number_after(": ");
    if (!text_.starts_with("[HTTP/2] [")) return std::nullopt;
    return has("] OPENED stream") ? number_after("] [") : std::nullopt;
  }

  std::optional<std::int64_t> last_stream_of_goaway() const {
    const bool is_goaway = text_.starts_with("received GOAWAY") ||
                           text_.starts_with("recveived GOAWAY");  // As 7.88 spells it.
    return is_goaway ? number_after("last_stream=") : std::nullopt;
  }

  bool tells_of_refusal() const noexcept {
    return text_.starts_with("REFUSED_STREAM") ||
           (text_.starts_with("HTTP/2 stream ") && has(" refused by server"));
  }

  /// The server has reset the stream with HTTP_1_1_REQUIRED.
  bool tells_of_downgrade() const noexcept { return text_.starts_with("Downgrades to HTTP/1.1"); }

  bool tells_of_resending() const noexcept {
    return text_.starts_with("Connection died") || text_.starts_with("Issue another request");
  }

 private:
  bool has(std::string_view part) const noexcept { return text_.find(part) != text_.npos; }

  std::optional<std::int64_t> number_after(std::string_view mark) const {
    if (!has(mark)) return std::nullopt;
    const std::string_view rest = text_.substr(text_.find(mark) + mark.size());
    return codec<std::int64_t>::decode(rest.substr(0, rest.find_first_not_of("0123456789")));
  }

  std::string_view text_;
};

/// On a reused connection, older versions log a REFUSED_STREAM just as they do a broken connection.
/// But the handle remembers the refusal, and only then retries when a new connection gives no
/// answer. So this lets it try one that is in this process. The handle is of no use afterwards.
inline bool remembers_refusal(const easy_handle& easy) noexcept {
  const curl_socket_t listener = sockets::listen_on_loopback();
  if (listener == CURL_SOCKET_BAD) return false;
  struct trial {
    curl_socket_t socket = CURL_SOCKET_BAD;
    int tries = 0;
  } made;
  const curl_sockopt_callback on_socket = [](void* state, curl_socket_t socket, curlsocktype) {
    trial& of = *static_cast<trial*>(state);
    of.socket = socket;
    return ++of.tries == 1 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
  };
  const curl_prereq_callback on_connected = [](void* state, char*, char*, int, int) {
    sockets::stop_reading(static_cast<trial*>(state)->socket);
    return CURL_PREREQFUNC_OK;
  };
  curl_easy_reset(easy.get());
  easy.set(CURLOPT_URL, "http://127.0.0.1/");
  easy.set(CURLOPT_PORT, long{sockets::local_port(listener)});
  easy.set(CURLOPT_PROXY, "");
  easy.set(CURLOPT_NOSIGNAL, 1L);
  easy.set(CURLOPT_TIMEOUT_MS, 100L);
  easy.set(CURLOPT_SOCKOPTFUNCTION, on_socket);
  easy.set(CURLOPT_SOCKOPTDATA, &made);
  easy.set(CURLOPT_PREREQFUNCTION, on_connected);
  easy.set(CURLOPT_PREREQDATA, &made);
  curl_easy_perform(easy.get());
  sockets::close(listener);
  return made.tries > 1;
}

}  // namespace holdfast::http::detail
