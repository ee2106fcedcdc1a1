// Reads a Redis URL. A refusal never repeats a part of it that could be the password.
#pragma once

#include <holdfast/base/codec.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/url/parse.hpp>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <sys/un.h>

namespace holdfast::detail {

class redis_address {
 public:
  explicit redis_address(const std::string& url) {
    std::string rest = boost::algorithm::trim_copy(url);
    if (rest.empty()) refuse("is empty");
    const bool is_unix = take_scheme(rest);
    if (!rest.starts_with('/')) take_credentials(rest);
    if (!is_unix && rest.substr(0, rest.find('/')).find(',') != std::string::npos) {
      refuse("names several hosts, but Cluster and Sentinel are not supported");
    }

    // Boost 1.81 ends a name such as 10.0.0.1.example after the address, unless a digit is escaped.
    if (rest.find_first_of("0123456789") == 0) rest.insert(0, "%3");
    const std::string location = "redis://" + rest;
    const auto parsed = boost::urls::parse_uri(location);
    // Boost 1.81 takes what follows a bad port for a path.
    if (!parsed || !(parsed->encoded_path().empty() || parsed->is_path_absolute())) {
      refuse(
          "has a malformed host, port or path: write redis://user:password@host:port/database, "
          "with an IPv6 address in brackets");
    }
    if (parsed->has_fragment()) refuse("has a fragment (#), which means nothing to Redis");
    is_unix ? read_socket_path(*parsed) : read_host(*parsed);
    for (const auto& parameter : parsed->params()) {
      if (parameter.key == "db") {
        read_database(parameter.value);
      } else if (!parameter.key.empty() || parameter.has_value) {
        refuse("has the parameter '" + parameter.key + "', but only db is supported");
      }
    }
  }

  /// For messages.
  std::string name() const {
    if (!socket_path.empty()) return socket_path;
    const bool is_ipv6 = host.find(':') != std::string::npos;
    return (is_ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
  }

  [[noreturn]] static void refuse(const std::string& why) {
    throw std::invalid_argument("holdfast: RedisStore::options.url " + why);
  }

  std::string host;
  std::uint16_t port = 6379;
  std::string socket_path;
  bool uses_tls = false;
  std::string user;
  std::string password;
  std::optional<unsigned> database;

 private:
  /// Whether it is a unix socket's.
  bool take_scheme(std::string& rest) {
    const std::size_t end = rest.find(':');
    if (end == std::string::npos || rest.compare(end, 2, ":/") != 0) return rest.starts_with('/');
    const std::string scheme = boost::algorithm::to_lower_copy(rest.substr(0, end));
    rest.erase(0, end + (rest.compare(end, 3, "://") == 0 ? 3 : 1));
    uses_tls = scheme == "rediss" || scheme == "valkeys";
    if (uses_tls || scheme == "redis" || scheme == "valkey") return false;
    if (scheme == "unix" || scheme == "redis+unix") return true;
    refuse("has the scheme '" + scheme + "', but only redis, rediss and unix are supported");
  }

  // People paste passwords unescaped, so these are all that comes before the last '@'.
  void take_credentials(std::string& rest) {
    const std::size_t end = rest.rfind('@');
    if (end == std::string::npos) return;
    const std::string credentials = rest.substr(0, end);
    rest.erase(0, end + 1);
    if (credentials.find('=', credentials.find('?')) != std::string::npos) {
      refuse("has a parameter before an '@': percent-encode the '?' or the '@'");
    }
    const auto decoded = [](const std::string& text) {
      const auto escaped = boost::urls::make_pct_string_view(text);
      return escaped ? escaped->decode() : text;
    };
    const std::size_t colon = credentials.find(':');
    if (colon != std::string::npos) user = decoded(credentials.substr(0, colon));
    password = decoded(credentials.substr(colon == std::string::npos ? 0 : colon + 1));
  }

  void read_host(const boost::urls::url_view& url) {
    host = url.host_address();
    if (host.empty()) refuse("has no host; for a unix socket write unix:///path");
    if (host.find('\0') != std::string::npos) refuse("has a zero byte in its host");
    if (!url.port().empty()) port = codec<std::uint16_t>::decode(url.port()).value_or(0);
    if (port == 0) refuse("has a port that is not 1 to 65535");
    const std::string path =
        boost::algorithm::trim_copy_if(url.path(), [](char c) { return c == '/'; });
    if (!path.empty()) read_database(path);
  }

  void read_socket_path(const boost::urls::url_view& url) {
    socket_path = url.path();
    if (!url.encoded_authority().empty() || socket_path.empty() ||
        socket_path.find('\0') != std::string::npos) {
      refuse("has no absolute socket path: write unix:///path");
    }
    if (socket_path.size() >= sizeof(sockaddr_un::sun_path)) refuse("has too long a socket path");
  }

  void read_database(const std::string& text) {
    const std::optional<unsigned> number = codec<unsigned>::decode(text);
    if (!number) refuse("has a database that is not a number");
    if (database && database != number) refuse("names two databases");
    database = number;
  }
};

}  // namespace holdfast::detail
