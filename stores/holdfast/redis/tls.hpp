// TLS for a hiredis connection. The build defines HOLDFAST_REDIS_TLS where hiredis has it.
#pragma once

#include <holdfast/redis/address.hpp>
#include <holdfast/redis/options.hpp>

#include <hiredis/hiredis.h>

#ifdef HOLDFAST_REDIS_TLS
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ssl/context.hpp>
#include <hiredis/hiredis_ssl.h>
#endif

namespace holdfast::detail {

#ifdef HOLDFAST_REDIS_TLS

class redis_tls {
 public:
  explicit redis_tls(const redis_options& options) : trust_(asio::ssl::context::tls_client) {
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

  /// hiredis verifies the chain alone, so the session is made here, where it can check the name.
  bool start(redisContext& connection, const std::string& host) {
    session_ = SSL_new(trust_.native_handle());
    if (session_ == nullptr) return false;
    boost::system::error_code is_name;
    asio::ip::make_address(host, is_name);
    if (is_name) SSL_set_tlsext_host_name(session_, host.c_str());
    const int expects = is_name
                            ? SSL_set1_host(session_, host.c_str())
                            : X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session_), host.c_str());
    if (expects == 1 && redisInitiateSSL(&connection, session_) == REDIS_OK) return true;
    failed_.reset(session_);  // A quick server's certificate may have been refused already.
    return false;
  }

  /// Call as the connection closes. Empty unless its certificate was refused.
  std::string take_complaint() {
    const SSL* const session = std::exchange(session_, nullptr);
    const long verdict = session != nullptr ? SSL_get_verify_result(session) : X509_V_OK;
    failed_.reset();
    ERR_clear_error();  // Or this thread's other connections would take the errors for their own.
    if (verdict == X509_V_OK) return {};
    return std::string("certificate refused: ") + X509_verify_cert_error_string(verdict);
  }

 private:
  asio::ssl::context trust_;
  SSL* session_ = nullptr;  // hiredis owns it, unless it failed to start.
  std::unique_ptr<SSL, decltype(&SSL_free)> failed_{nullptr, &SSL_free};
};

#else

class redis_tls {
 public:
  explicit redis_tls(const redis_options&) {
    redis_address::refuse(
        "asks for TLS (rediss), but this build's hiredis has none: install "
        "hiredis 1.0 or later with hiredis_ssl, and reconfigure");
  }

  static bool start(redisContext&, const std::string&) noexcept { return false; }
  static std::string take_complaint() { return {}; }
};

#endif

}  // namespace holdfast::detail
