// Gives libcurl a hop's method, URL, headers, body and certificate.
#pragma once

#include <holdfast/http/hop.hpp>
#include <holdfast/http/url_parts.hpp>

namespace holdfast::http::detail {

class request_writer : holdfast::detail::pinned {
 public:
  request_writer(CURL* easy, const client_options& given) noexcept : easy_(easy), given_(given) {}

  /// `next` must outlive the transfer.
  void write(const hop& next) {
    const std::string_view method = next.method;
    const bool has_body = method != "HEAD" && (!next.body.empty() || method == "POST" ||
                                               method == "PUT" || method == "PATCH");
    set(CURLOPT_CURLU, parts_.of(next.where));  // First, since a newer libcurl then clears the URL.
    set(CURLOPT_URL, next.where.text().c_str());
    offer_certificate(next.is_at_first_origin);
    set(CURLOPT_HTTPGET, 1L);
    if (method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (has_body) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(next.body.size()));
      set(CURLOPT_POSTFIELDS, next.body.empty() ? "" : next.body.data());
    }
    const bool is_implied = method == "HEAD" || method == (has_body ? "POST" : "GET");
    set(CURLOPT_CUSTOMREQUEST, is_implied ? nullptr : std::string(method).c_str());
    set_fields(next.fields, has_body);
  }

 private:
  using line_list = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  template <class Value>
  void set(CURLoption option, Value value) const noexcept {
    curl_easy_setopt(easy_, option, value);
  }

  static void add_line(line_list& lines, const std::string& line) {
    curl_slist* const first = curl_slist_append(lines.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!lines) lines.reset(first);
  }

  // To libcurl "Name;" is an empty field, and "Name:" leaves out one that it would add.
  void set_fields(const headers& fields, bool has_body) {
    lines_.reset();
    proxy_lines_.reset();
    for (const auto& [name, value] : fields) {
      add_line(is_for_proxy(name) ? proxy_lines_ : lines_,
               value.empty() ? name + ';' : std::string(name).append(": ").append(value));
    }
    for (const char* name : {"Content-Type", "Expect"}) {
      if (has_body && !fields.contains(name)) add_line(lines_, std::string(name) + ':');
    }
    // A range counts the bytes as they are sent, and a part of compressed bytes is of no use.
    if (!fields.contains("Accept-Encoding"))
      add_line(lines_, fields.contains("Range") ? "Accept-Encoding: identity"
                                                : "Accept-Encoding: gzip, deflate");
    set(CURLOPT_HTTPHEADER, lines_.get());
    set(CURLOPT_PROXYHEADER, proxy_lines_.get());
  }

  void offer_certificate(bool is_offered) const noexcept {
    if (given_.cert_file.empty()) return;
    set(CURLOPT_SSLCERT, is_offered ? given_.cert_file.c_str() : nullptr);
    set(CURLOPT_SSLKEY, is_offered && !given_.key_file.empty() ? given_.key_file.c_str() : nullptr);
  }

  CURL* const easy_;
  const client_options& given_;
  line_list lines_{nullptr, curl_slist_free_all};
  line_list proxy_lines_{nullptr, curl_slist_free_all};
  url_parts parts_;
};

}  // namespace holdfast::http::detail
