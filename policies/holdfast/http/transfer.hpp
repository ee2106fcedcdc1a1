// One libcurl easy handle, which makes one hop at a time.
#pragma once

#include <holdfast/http/hop.hpp>
#include <holdfast/http/response_reader.hpp>
#include <holdfast/http/url_parts.hpp>
#include <holdfast/sync/task_condition.hpp>

#include <boost/intrusive/list.hpp>

namespace holdfast::http::detail {

class transfer : public boost::intrusive::list_base_hook<
                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  explicit transfer(const client_options& given) : reader_(easy_.get(), given.max_body_size) {
    if (!easy_) throw std::bad_alloc();
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_ERRORBUFFER, why_.data());
    set(CURLOPT_PREREQFUNCTION, &before_sending);
    set(CURLOPT_PREREQDATA, this);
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
    set(CURLOPT_CURLU, parts_.of(next.where));  // First, since a newer libcurl then clears the URL.
    set(CURLOPT_URL, next.where.text().c_str());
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

  bool is_secure() const noexcept { return hop_->where.is_secure(); }
  bool was_sent() const noexcept { return sends_ != 0; }
  bool was_answered() const noexcept { return reader_.has_heard(); }

  /// Whether it was given up with nothing heard of its answer.
  bool met_silence() const noexcept { return !code_ && was_sent() && !was_answered(); }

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
    if (code_ == line_too_long && reader_.is_in_head())
      return failed(errc::too_large, hop_->shown(), "one of its headers is beyond 100 KiB");
    return failed(cause(), hop_->shown(), explanation());
  }

 private:
#if CURL_AT_LEAST_VERSION(8, 6, 0)
  static constexpr CURLcode line_too_long = CURLE_TOO_LARGE;
#else
  static constexpr CURLcode line_too_long = CURLE_OUT_OF_MEMORY;
#endif

  template <class Value>
  void set(CURLoption option, Value value) const noexcept {
    curl_easy_setopt(easy(), option, value);
  }

  void add_line(const std::string& line) {
    curl_slist* const first = curl_slist_append(lines_.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!lines_) lines_.reset(first);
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

using transfer_list = boost::intrusive::list<transfer, boost::intrusive::constant_time_size<false>>;
using multi_handle = std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)>;

/// By default libcurl keeps few idle connections, so each burst would have to make its own.
inline multi_handle make_multi(long idle_connections) {
  multi_handle multi(curl_multi_init(), curl_multi_cleanup);
  if (!multi) throw std::bad_alloc();
  curl_multi_setopt(multi.get(), CURLMOPT_MAXCONNECTS, idle_connections);
#if CURL_AT_LEAST_VERSION(8, 20, 0)
  // Its look-ups share a pool of threads. One that hangs must hold up no other, nor the clean-up.
  curl_multi_setopt(multi.get(), CURLMOPT_RESOLVE_THREADS_MAX, 1024L);
  curl_multi_setopt(multi.get(), CURLMOPT_QUICK_EXIT, 1L);
#endif
  return multi;
}

}  // namespace holdfast::http::detail
