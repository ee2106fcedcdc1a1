// What the client asks of the system about libcurl's sockets.
#pragma once

#include <holdfast/http/libcurl.hpp>

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

namespace holdfast::http::detail::sockets {

inline void close_on_exec(curl_socket_t socket) noexcept { fcntl(socket, F_SETFD, FD_CLOEXEC); }

/// How many connections one set may keep when it does not need them: a quarter of the descriptors
/// that the process may have.
inline long idle_allowance() noexcept {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<long>(std::clamp<rlim_t>(limit.rlim_cur / 4, 16, 1024));
}

/// Negative if the process has no descriptor left.
inline curl_socket_t duplicate(curl_socket_t socket) noexcept {
  return fcntl(socket, F_DUPFD_CLOEXEC, 0);
}

/// While it is corked, small writes wait to go out together.
inline void set_corked(curl_socket_t socket, bool is_corked) noexcept {
  const int value = is_corked ? 1 : 0;
  setsockopt(socket, IPPROTO_TCP, TCP_CORK, &value, sizeof value);
}

/// Zero if it has none.
inline int local_port(curl_socket_t socket) noexcept {
  sockaddr_in6 address{};  // IPv4 has its port in the same place.
  socklen_t size = sizeof address;
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return 0;
  return ntohs(address.sin6_port);
}

/// Whether bytes, or the end of them, wait to be read.
inline bool is_readable(curl_socket_t socket) noexcept {
  pollfd asked{socket, POLLIN, 0};
  return poll(&asked, 1, 0) > 0;
}

/// How many of the bytes that were written the peer's TCP has not acknowledged.
inline std::size_t unacknowledged(curl_socket_t socket) noexcept {
  int count = 0;
  return ioctl(socket, TIOCOUTQ, &count) == 0 ? static_cast<std::size_t>(count) : 0;
}

/// For a peer that has said that it closes: whether it does so with a reset. That follows at once,
/// if at all, so this waits only a moment.
inline bool is_being_reset(curl_socket_t socket) noexcept {
  pollfd asked{socket, POLLIN, 0};
  poll(&asked, 1, 20);
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 && error == ECONNRESET;
}

/// Ends the connection, even if a forked child holds the socket too. The descriptor stays open, and
/// has nothing left to read, so that libcurl sees that it is dead.
inline void hang_up(curl_socket_t socket) noexcept {
  shutdown(socket, SHUT_RDWR);
  for (std::array<char, 4096> unread{};
       recv(socket, unread.data(), unread.size(), MSG_DONTWAIT) > 0;) {
  }
}

inline void close(curl_socket_t socket) noexcept { ::close(socket); }

/// On a free port of loopback. Negative if that fails.
inline curl_socket_t listen_on_loopback() noexcept {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  const curl_socket_t made = socket(AF_INET, SOCK_STREAM, 0);
  if (made < 0 || (bind(made, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
                   listen(made, 1) == 0))
    return made;
  close(made);
  return CURL_SOCKET_BAD;
}

/// From now on a read finds the end.
inline void stop_reading(curl_socket_t socket) noexcept { shutdown(socket, SHUT_RD); }

}  // namespace holdfast::http::detail::sockets
