// TLS over a socket, by Asio. The build defines HOLDFAST_REDIS_TLS where it has found OpenSSL.
#pragma once

#include <holdfast/redis/address.hpp>
#include <holdfast/redis_options.hpp>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>

#include <algorithm>

#ifdef HOLDFAST_REDIS_TLS
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <boost/asio/ssl/stream.hpp>
#endif

namespace holdfast::redis_detail {

using plain_socket =
    asio::basic_stream_socket<asio::generic::stream_protocol, asio::io_context::executor_type>;

#ifdef HOLDFAST_REDIS_TLS

class redis_tls {
 public:
  using stream = asio::ssl::stream<plain_socket&>;

  redis_tls(const redis_options& options, const redis_address& address)
      : trust_(asio::ssl::context::tls_client) {
    for (const redis_endpoint& seed : address.seeds) seed_hosts_.push_back(seed.host);
    boost::system::error_code error;
    const auto check = [&](const std::string& name, const std::string& path) {
      if (!error) return;
      throw std::invalid_argument("holdfast: RedisStore::options." + name + " '" + path +
                                  "' cannot be used: " + error.message());
    };
    trust_.set_verify_mode(asio::ssl::verify_peer);
    if (options.ca_file.empty()) {
      trust_.set_default_verify_paths();
    } else {
      trust_.load_verify_file(options.ca_file, error);
      check("ca_file", options.ca_file);
    }
    if (options.cert_file.empty() && options.key_file.empty()) return;
    trust_.use_certificate_chain_file(options.cert_file, error);
    check("cert_file", options.cert_file);
    const std::string& key = options.key_file.empty() ? options.cert_file : options.key_file;
    trust_.use_private_key_file(key, asio::ssl::context::pem, error);
    check("key_file", key);
  }

  /// Nodes are mostly announced by address, so one that is not in the URL may also show the
  /// certificate of one that is.
  template <std::invocable<boost::system::error_code> Done>
  void shake_hands(std::optional<stream>& made, plain_socket& over, const std::string& host,
                   Done done) {
    std::vector<std::string> names{host};
    if (std::ranges::count(seed_hosts_, host) == 0) {
      names.insert(names.end(), seed_hosts_.begin(), seed_hosts_.end());
    }
    made.emplace(over, trust_);
    const auto first_name = std::ranges::find_if(names, is_name);
    if (first_name != names.end())
      SSL_set_tlsext_host_name(made->native_handle(), first_name->c_str());
    made->set_verify_callback([names](bool has_good_chain, asio::ssl::verify_context& chain) {
      if (!has_good_chain) return false;
      for (const std::string& name : names) {
        if (asio::ssl::host_name_verification(name)(true, chain)) return true;
      }
      X509_STORE_CTX_set_error(chain.native_handle(), X509_V_ERR_HOSTNAME_MISMATCH);
      return false;
    });
    made->async_handshake(stream::client, std::move(done));
  }

  /// Empty unless the server's certificate was refused.
  static std::string complaint(stream& about) {
    const long verdict = SSL_get_verify_result(about.native_handle());
    if (verdict == X509_V_OK) return {};
    return std::string("certificate refused: ") + X509_verify_cert_error_string(verdict);
  }

 private:
  static bool is_name(const std::string& host) {
    boost::system::error_code error;
    asio::ip::make_address(host, error);
    return error.failed();
  }

  asio::ssl::context trust_;
  std::vector<std::string> seed_hosts_;
};

#else

/// There is never one.
class redis_tls {
 public:
  using stream = plain_socket;

  redis_tls(const redis_options&, const redis_address&) {
    redis_address::refuse(
        "asks for TLS (rediss), but this build has none: install OpenSSL's headers and "
        "reconfigure, or define HOLDFAST_REDIS_TLS and link OpenSSL");
  }

  template <std::invocable<boost::system::error_code> Done>
  void shake_hands(std::optional<stream>&, plain_socket&, const std::string&, Done) {}

  static std::string complaint(stream&) { return {}; }
};

#endif

}  // namespace holdfast::redis_detail
