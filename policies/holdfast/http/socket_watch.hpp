// Waits on an io_context for the sockets that libcurl wants to hear of.
//
// libcurl 7.88 closes a socket that is still connecting before it says so. By then another thread
// may have got that descriptor, and ending our watch would end its watch. So such a socket is
// watched through a copy of its descriptor. Copies are few, and the rest are polled.
#pragma once

#include <holdfast/http/connections.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include <unordered_set>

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

  socket_watch(asio::io_context& loop, const connection_pool& pool) noexcept
      : loop_(loop), pool_(pool) {}

  bool empty() const noexcept { return sockets_.empty(); }
  bool needs_polling() const noexcept { return !unwatched_.empty(); }

  void clear() noexcept {
    sockets_.clear();
    copied_.clear();
    unwatched_.clear();
  }

  /// As libcurl's socket callback says. `on_ready` must call `end_wait`, and then `renew`.
  template <std::invocable<ticket> OnReady>
  void want(curl_socket_t socket, int ways, const OnReady& on_ready) {
    const bool is_established = pool_.has(socket);
    if (ways == CURL_POLL_REMOVE || (is_established && copied_.contains(socket))) {
      sockets_.erase(socket);
      copied_.erase(socket);
    }
    unwatched_.erase(socket);
    if (ways == CURL_POLL_REMOVE) return;
    if (!sockets_.contains(socket)) {
      const curl_socket_t own = is_established                 ? socket
                                : copied_.size() < most_copies ? sockets::duplicate(socket)
                                                               : CURL_SOCKET_BAD;
      if (own == CURL_SOCKET_BAD) return static_cast<void>(unwatched_.emplace(socket, ways));
      sockets_.try_emplace(socket, loop_, own, !is_established, ++serials_);
      if (!is_established) copied_.insert(socket);
    }
    watched& state = sockets_.at(socket);
    state.wanted = ways;
    wait(socket, state, on_ready);
  }

  /// Watches what has come to be established as itself. Gives the sockets that had no watch, and
  /// which libcurl must therefore look at.
  template <std::invocable<ticket> OnReady>
  std::vector<curl_socket_t> revise(const OnReady& on_ready) {
    for (const curl_socket_t each : std::vector(copied_.begin(), copied_.end()))
      want(each, sockets_.at(each).wanted, on_ready);
    std::vector<curl_socket_t> polled;
    for (const auto& [each, ways] : std::exchange(unwatched_, {})) {
      want(each, ways, on_ready);
      polled.push_back(each);
    }
    return polled;
  }

  /// libcurl then reads the end of each connection that is watched.
  void stop_reading() const noexcept {
    for (const auto& [socket, state] : sockets_) {
      if (pool_.has(socket)) sockets::stop_reading(socket);
    }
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
  static constexpr std::size_t most_copies = 128;

  using descriptor = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;

  struct watched {
    watched(asio::io_context& loop, curl_socket_t socket, bool owns_it, std::uint64_t number)
        : waiter(loop, socket), is_copy(owns_it), serial(number) {}

    ~watched() {
      const curl_socket_t socket = waiter.release();
      if (is_copy) sockets::close(socket);
    }

    descriptor waiter;
    const bool is_copy;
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

  asio::io_context& loop_;
  const connection_pool& pool_;
  std::unordered_map<curl_socket_t, watched> sockets_;
  std::unordered_set<curl_socket_t> copied_;
  std::unordered_map<curl_socket_t, int> unwatched_;
  std::uint64_t serials_ = 0;
};

}  // namespace holdfast::http::detail
