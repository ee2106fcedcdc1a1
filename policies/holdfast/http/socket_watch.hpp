// Waits on an io_context for the sockets that libcurl wants to hear of.
#pragma once

#include <holdfast/base/config.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <curl/curl.h>

#include <unordered_map>

namespace holdfast::http::detail {

/// Its user guards it with a lock.
class socket_watch {
 public:
  /// One wait.
  struct ticket {
    curl_socket_t socket;
    std::uint64_t serial;  ///< Tells it from a later socket with the same descriptor.
    int way;               ///< CURL_POLL_IN or CURL_POLL_OUT.
  };

  bool empty() const noexcept { return sockets_.empty(); }
  void clear() noexcept { sockets_.clear(); }

  /// As libcurl's socket callback says. `on_ready` must call `end_wait`, and then `renew`.
  template <std::invocable<ticket> OnReady>
  void want(asio::io_context& loop, curl_socket_t socket, int ways, const OnReady& on_ready) {
    if (ways == CURL_POLL_REMOVE) return static_cast<void>(sockets_.erase(socket));
    const auto [place, is_new] = sockets_.try_emplace(socket, loop, ++serials_);
    if (is_new) place->second.waiter.assign(socket);
    place->second.wanted = ways;
    wait(socket, place->second, on_ready);
  }

  /// Whether libcurl still wants to hear of it.
  bool end_wait(const ticket& ready) noexcept {
    watched* const state = find(ready);
    if (state != nullptr) state->awaited &= ~ready.way;
    return state != nullptr && (state->wanted & ready.way) != 0;
  }

  template <std::invocable<ticket> OnReady>
  void renew(const ticket& ended, const OnReady& on_ready) {
    if (watched* const state = find(ended)) wait(ended.socket, *state, on_ready);
  }

 private:
  using descriptor = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;

  /// libcurl owns the descriptor.
  struct watched {
    watched(asio::io_context& loop, std::uint64_t number) : waiter(loop), serial(number) {}
    ~watched() { waiter.release(); }

    descriptor waiter;
    const std::uint64_t serial;
    int wanted = 0;
    int awaited = 0;
  };

  watched* find(const ticket& of) noexcept {
    const auto found = sockets_.find(of.socket);
    return found != sockets_.end() && found->second.serial == of.serial ? &found->second : nullptr;
  }

  template <std::invocable<ticket> OnReady>
  static void wait(curl_socket_t socket, watched& state, const OnReady& on_ready) {
    for (const int way : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((state.wanted & ~state.awaited & way) == 0) continue;
      state.awaited |= way;
      state.waiter.async_wait(way == CURL_POLL_IN ? descriptor::wait_read : descriptor::wait_write,
                              [on_ready, ready = ticket{socket, state.serial, way}](
                                  const boost::system::error_code&) { on_ready(ready); });
    }
  }

  std::unordered_map<curl_socket_t, watched> sockets_;
  std::uint64_t serials_ = 0;
};

}  // namespace holdfast::http::detail
