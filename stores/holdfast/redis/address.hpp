// Reads a Redis URL. A refusal never repeats a part of it that could be the password.
#pragma once

#include <holdfast/codec.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/url/parse.hpp>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <sys/un.h>
#include <vector>

namespace holdfast::redis_detail {

/// One server: a host and a port, or a unix socket.
struct redis_endpoint {
  friend auto operator<=>(const redis_endpoint&, const redis_endpoint&) = default;

  /// For messages.
  std::string name() const {
    if (!socket_path.empty()) return socket_path;
    const bool is_ipv6 = host.find(':') != std::string::npos;
    return (is_ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
  }

  std::string host{};
  std::uint16_t port = 6379;
  std::string socket_path{};
};

class redis_address {
 public:
  explicit redis_address(const std::string& url) {
    std::string_view rest = url;
    read(take_url(rest));
    while (!rest.empty()) {
      redis_address next;
      next.read(take_url(rest));
      add(next);
    }
    if (has_sentinels && primary_name.empty()) {
      refuse("names no primary: write redis+sentinel://host:port/NAME");
    }
  }

  std::string name() const { return seeds.front().name(); }

  [[noreturn]] static void refuse(const std::string& why) {
    throw std::invalid_argument("holdfast: RedisStore::options.url " + why);
  }

  std::vector<redis_endpoint> seeds;  ///< The one server, nodes of a Cluster, or sentinels.
  bool has_sentinels = false;
  std::string primary_name;  ///< As the sentinels know it.
  bool uses_tls = false;
  std::string user;
  std::string password;
  std::optional<unsigned> database;

 private:
  static constexpr std::uint16_t sentinel_port = 26379;

  redis_address() = default;

  static std::string without_sentinel(const std::string& scheme) {
    return scheme.ends_with("+sentinel") ? scheme.substr(0, scheme.rfind('+')) : scheme;
  }

  static bool is_for_hosts(const std::string& scheme) noexcept {
    return scheme == "redis" || scheme == "rediss" || scheme == "valkey" || scheme == "valkeys";
  }

  /// Seeds may be written as whole URLs. This takes the first, with any plain hosts after it.
  static std::string take_url(std::string_view& list) {
    std::size_t end = list.find(',');
    for (; end != std::string::npos; end = list.find(',', end + 1)) {
      const std::string_view next = list.substr(end + 1, list.find(',', end + 1) - end - 1);
      const std::size_t colon = next.find("://");
      if (colon == std::string_view::npos) continue;
      // Only a whole scheme, or a part of a password could be taken for a wrong one, and be shown.
      std::string scheme = boost::algorithm::to_lower_copy(std::string(next.substr(0, colon)));
      boost::algorithm::trim_left(scheme);
      if (is_for_hosts(without_sentinel(scheme))) break;
    }
    const std::string first(list.substr(0, end));
    list.remove_prefix(end == std::string::npos ? list.size() : end + 1);
    return boost::algorithm::trim_copy(first);
  }

  /// What one URL of a list leaves out, it takes from the others.
  void add(const redis_address& other) {
    const auto agree = []<class T>(T& mine, const T& theirs) {
      if (mine == T()) mine = theirs;
      return theirs == T() || theirs == mine;
    };
    if (uses_tls != other.uses_tls || has_sentinels != other.has_sentinels ||
        !agree(primary_name, other.primary_name) || !agree(user, other.user) ||
        !agree(password, other.password) || !agree(database, other.database)) {
      refuse("lists URLs that differ in more than their hosts and ports");
    }
    seeds.insert(seeds.end(), other.seeds.begin(), other.seeds.end());
  }

  void read(std::string rest) {
    if (rest.empty()) refuse("is empty");
    const bool is_unix = take_scheme(rest);
    if (!rest.starts_with('/')) take_credentials(rest);
    const std::size_t end = std::min(rest.find_first_of("/?#"), rest.size());
    if (is_unix && end != 0) refuse("has no absolute socket path: write unix:///path");
    if (!is_unix) read_hosts(rest.substr(0, end));

    const std::string tail = "redis://host" + rest.substr(end);
    const boost::urls::url_view url = parsed(tail);
    if (url.has_fragment()) refuse("has a fragment (#), which means nothing to Redis");
    is_unix ? read_socket_path(url.path()) : read_path(url);
    for (const auto& parameter : url.params()) {
      if (parameter.key == "db") {
        read_database(parameter.value);
      } else if (!parameter.key.empty() || parameter.has_value) {
        refuse("has the parameter '" + parameter.key + "', but only db is supported");
      }
    }
  }

  static boost::urls::url_view parsed(const std::string& location) {
    const auto url = boost::urls::parse_uri(location);
    // Boost 1.81 takes what follows a bad port for a path.
    if (url && (url->encoded_path().empty() || url->is_path_absolute())) return *url;
    refuse(
        "has a malformed host, port or path: write redis://user:password@host:port/database, "
        "with an IPv6 address in brackets");
  }

  /// Whether it is a unix socket's.
  bool take_scheme(std::string& rest) {
    const std::size_t end = rest.find(':');
    if (end == std::string::npos || rest.compare(end, 2, ":/") != 0) return rest.starts_with('/');
    const std::string scheme = boost::algorithm::to_lower_copy(rest.substr(0, end));
    rest.erase(0, end + (rest.compare(end, 3, "://") == 0 ? 3 : 1));
    const std::string base = without_sentinel(scheme);
    has_sentinels = base != scheme;
    uses_tls = base == "rediss" || base == "valkeys";
    if (is_for_hosts(base)) return false;
    if (scheme == "unix" || scheme == "redis+unix") return true;
    refuse("has the scheme '" + scheme +
           "', but only redis, rediss, redis+sentinel, rediss+sentinel and unix are supported");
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

  void read_hosts(const std::string& list) {
    std::vector<std::string> hosts;
    for (std::string& host : boost::algorithm::split(hosts, list, boost::is_any_of(","))) {
      boost::algorithm::trim(host);
      if (!host.empty()) seeds.push_back(endpoint_of(host));
    }
    if (seeds.empty()) refuse("has no host; for a unix socket write unix:///path");
  }

  redis_endpoint endpoint_of(const std::string& text) const {
    // Boost 1.81 ends a name such as 10.0.0.1.example after the address, unless a digit is escaped.
    const std::string location =
        (text.find_first_of("0123456789") == 0 ? "redis://%3" : "redis://") + text;
    const boost::urls::url_view url = parsed(location);
    redis_endpoint seed{url.host_address(), has_sentinels ? sentinel_port : std::uint16_t{6379}};
    if (seed.host.empty()) refuse("has no host; for a unix socket write unix:///path");
    if (seed.host.find('\0') != std::string::npos) refuse("has a zero byte in its host");
    if (!url.port().empty()) seed.port = codec<std::uint16_t>::decode(url.port()).value_or(0);
    if (seed.port == 0) refuse("has a port that is not 1 to 65535");
    return seed;
  }

  void read_path(const boost::urls::url_view& url) {
    for (const std::string& segment : url.segments()) {
      if (segment.empty()) continue;
      if (has_sentinels && primary_name.empty()) {
        primary_name = segment;
      } else {
        read_database(segment);
      }
    }
  }

  void read_socket_path(const std::string& path) {
    if (path.empty() || path.find('\0') != std::string::npos) {
      refuse("has no absolute socket path: write unix:///path");
    }
    if (path.size() >= sizeof(sockaddr_un::sun_path)) refuse("has too long a socket path");
    seeds.push_back({.socket_path = path});
  }

  void read_database(const std::string& text) {
    const std::optional<unsigned> number = codec<unsigned>::decode(text);
    if (!number) refuse("has a database that is not a number");
    if (database && database != number) refuse("names two databases");
    database = number;
  }
};

}  // namespace holdfast::redis_detail
