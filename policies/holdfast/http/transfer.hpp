// One libcurl easy handle, which makes one hop at a time.
#pragma once

#include <holdfast/http/hop.hpp>
#include <holdfast/http/response_reader.hpp>
#include <holdfast/http/url_parts.hpp>
#include <holdfast/sync/task_condition.hpp>

#include <boost/intrusive/list_hook.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace holdfast::http::detail {

class transfer : public boost::intrusive::list_base_hook<> {
 public:
  explicit transfer(const client_options& given) : reader_(easy_.get(), given.max_body_size) {
    if (!easy_) throw std::bad_alloc();
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_ERRORBUFFER, why_.data());
    set(CURLOPT_PREREQFUNCTION, &before_sending);
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_SOCKOPTFUNCTION, &on_socket);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Or removing it would wait for a look-up that hangs.
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_ACCEPT_ENCODING, "");
    set(CURLOPT_USERAGENT, "holdfast");
    if (given.proxy) set(CURLOPT_PROXY, given.proxy->c_str());
    if (!given.cert_file.empty()) set(CURLOPT_SSLCERT, given.cert_file.c_str());
    if (!given.key_file.empty()) set(CURLOPT_SSLKEY, given.key_file.c_str());
    if (!given.ca_file.empty()) set(CURLOPT_CAINFO, given.ca_file.c_str());

    // Beside a folder of authorities, libcurl reads their file anew for each connection.
    char* bundle = nullptr;
    curl_easy_getinfo(easy(), CURLINFO_CAINFO, &bundle);
    if (bundle != nullptr || !given.ca_file.empty()) set(CURLOPT_CAPATH, nullptr);
  }

  transfer(const transfer&) = delete;
  transfer& operator=(const transfer&) = delete;
  ~transfer() = default;

  CURL* easy() const noexcept { return easy_.get(); }

  static transfer& of(CURL* easy) noexcept {
    void* self = nullptr;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &self);
    return *static_cast<transfer*>(self);
  }

  /// `next` must outlive the transfer.
  void prepare(const hop& next) {
    hop_ = &next;
    sends_ = 0;
    code_.reset();
    why_[0] = '\0';
    const std::string_view method = next.method;
    const bool has_body = method != "HEAD" && (!next.body.empty() || method == "POST" ||
                                               method == "PUT" || method == "PATCH");
    set(CURLOPT_URL, next.where.text().c_str());
    set(CURLOPT_CURLU, parts_.of(next.where));
    set(CURLOPT_PIPEWAIT, long{next.where.is_secure()});  // So that a burst shares one connection.
    set(CURLOPT_HTTPGET, 1L);
    if (method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (has_body) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(next.body.size()));
      set(CURLOPT_POSTFIELDS, next.body.empty() ? "" : next.body.data());
    }
    const bool is_implied = method == "HEAD" || method == (has_body ? "POST" : "GET");
    set(CURLOPT_CUSTOMREQUEST, is_implied ? nullptr : std::string(method).c_str());

    // To libcurl "Name;" is an empty field, and "Name:" leaves out one that it would add.
    lines_.reset();
    for (const auto& [name, value] : next.fields)
      add_line(value.empty() ? name + ';' : std::string(name).append(": ").append(value));
    for (const char* name : {"Content-Type", "Expect"}) {
      if (has_body && !next.fields.contains(name)) add_line(std::string(name) + ':');
    }
    set(CURLOPT_HTTPHEADER, lines_.get());
  }

  /// For whatever drives it, on any thread.
  void end(CURLcode code) {
    const std::lock_guard lock(changed_);
    code_ = code;
    changed_.notify_all();
  }

  /// False if the task is stopped first.
  task<bool> wait() {
    return changed_.wait([this] { return code_.has_value(); });
  }

  /// Once nothing drives it any more.
  result<response> take_outcome(const context& ctx) {
    if (code_ == CURLE_OK && reader_.has_whole_head()) return reader_.take();
    if (!code_ && sends_ != 0) return ctx.stop_failure();
    if (!reader_.excess().empty()) return failed(errc::too_large, hop_->shown(), reader_.excess());
    return failed(cause(), hop_->shown(), explanation());
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) const noexcept {
    curl_easy_setopt(easy(), option, value);
  }

  void add_line(const std::string& line) {
    curl_slist* const first = curl_slist_append(lines_.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!lines_) lines_.reset(first);
  }

  // An HTTP/2 connection outlives the requests that time out on it. Were its server's machine gone,
  // new ones would go on using it for the quarter of an hour that TCP takes to give up.
  static int on_socket(void*, [[maybe_unused]] curl_socket_t socket, curlsocktype) noexcept {
#ifdef TCP_USER_TIMEOUT
    const unsigned unacknowledged_ms = 30'000;
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &unacknowledged_ms, sizeof unacknowledged_ms);
#endif
    return CURL_SOCKOPT_OK;
  }

  // libcurl comes here again when a reused connection has died, and it wants to send once more.
  static int before_sending(void* target, char*, char*, int, int) noexcept {
    transfer& self = *static_cast<transfer*>(target);
    const bool is_allowed = ++self.sends_ == 1 || !self.hop_->is_sent_once;
    return is_allowed ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
  }

  errc cause() const noexcept {
    if (sends_ != 0) return errc::broken_transfer;
    switch (code_.value_or(CURLE_OK)) {
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
      case CURLE_SSL_CERTPROBLEM: return errc::bad_certificate;
      case CURLE_URL_MALFORMAT:
      case CURLE_UNSUPPORTED_PROTOCOL: return errc::invalid_url;
      default: return errc::connect_failed;
    }
  }

  // libcurl's own words may quote a URL, such as the proxy's.
  std::string_view explanation() const noexcept {
    if (!code_) return "the call ended first";
    if (code_ == CURLE_OK || code_ == CURLE_ABORTED_BY_CALLBACK) return "the connection was closed";
    const std::string_view why = why_.data();
    const bool is_safe = why.find_first_of("@?") == std::string_view::npos;
    return is_safe && !why.empty() ? why : curl_easy_strerror(*code_);
  }

  std::array<char, CURL_ERROR_SIZE> why_{};
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> lines_{nullptr, curl_slist_free_all};
  url_parts parts_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
  response_reader reader_;
  const hop* hop_ = nullptr;
  int sends_ = 0;
  task_condition changed_;
  std::optional<CURLcode> code_;
};

using multi_handle = std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)>;

/// By default libcurl keeps few idle connections, so each burst would have to make its own.
inline multi_handle make_multi(long idle_connections) {
  multi_handle multi(curl_multi_init(), curl_multi_cleanup);
  if (!multi) throw std::bad_alloc();
  curl_multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, idle_connections);
  return multi;
}

}  // namespace holdfast::http::detail
