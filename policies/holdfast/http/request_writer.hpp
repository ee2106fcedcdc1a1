// Gives libcurl a hop's method, URL, headers, body and certificate.
#pragma once

#include <holdfast/http/hop.hpp>

namespace holdfast::http::detail {

class request_writer {
 public:
  explicit request_writer(const easy_handle& easy) noexcept : easy_(easy) {}

  /// `next` must outlive the transfer.
  void write(const hop& next) {
    // The parts first, since a newer libcurl then clears the text.
    easy_.set(CURLOPT_CURLU, next.where.parsed());
    easy_.set(CURLOPT_URL, next.where.text().c_str());
    if (const client_options& given = *next.options; !given.cert_file.empty()) {
      const bool has_key = next.is_at_first_origin && !given.key_file.empty();
      easy_.set(CURLOPT_SSLCERT, next.is_at_first_origin ? given.cert_file.c_str() : nullptr);
      easy_.set(CURLOPT_SSLKEY, has_key ? given.key_file.c_str() : nullptr);
    }
    if (const std::string& path = next.options->unix_socket; !path.empty()) {
      easy_.set(CURLOPT_UNIX_SOCKET_PATH, next.uses_unix_socket ? path.c_str() : nullptr);
    }
    const std::string_view method = next.method;
    const bool is_plain_get = method == "GET" && !next.has_body();
    if (is_plain_get && fields_of_get_ == next.fields) return;

    const bool has_body =
        method != "HEAD" && (next.has_body() || is_among(method, {"POST", "PUT", "PATCH"}));
    easy_.set(CURLOPT_HTTPGET, 1L);
    if (method == "HEAD") easy_.set(CURLOPT_NOBODY, 1L);
    if (has_body) {
      easy_.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(next.body.size()));
      easy_.set(CURLOPT_POSTFIELDS, next.body.empty() ? "" : next.body.data());
    }
    const bool is_implied = method == "HEAD" || method == (has_body ? "POST" : "GET");
    easy_.set(CURLOPT_CUSTOMREQUEST, is_implied ? nullptr : std::string(method).c_str());
    set_fields(next.fields, has_body, next.options->keeps_cookies);
    fields_of_get_ = is_plain_get ? std::optional(next.fields) : std::nullopt;
  }

 private:
  using line_list = curl_ptr<curl_slist, curl_slist_free_all>;

  static void add_line(line_list& lines, const std::string& line) {
    curl_slist* const first = curl_slist_append(lines.get(), line.c_str());
    if (first == nullptr) throw std::bad_alloc();
    if (!lines) lines.reset(first);
  }

  // To libcurl "Name;" is an empty field, and "Name:" leaves out one that it would add.
  void set_fields(const headers& fields, bool has_body, bool has_jar) {
    lines_.reset();
    proxy_lines_.reset();
    std::string cookies;  // They share one field with those of the jar.
    for (const auto& [name, value] : fields) {
      if (has_jar && same_name(name, "Cookie")) {
        cookies.append(cookies.empty() ? "" : "; ").append(value);
        continue;
      }
      add_line(same_name(name, "Proxy-Authorization") ? proxy_lines_ : lines_,
               value.empty() ? name + ';' : joined(name, ": ", value));
    }
    if (has_jar) easy_.set(CURLOPT_COOKIE, cookies.empty() ? nullptr : cookies.c_str());
    for (const char* name : {"Content-Type", "Expect"}) {
      if (has_body && !fields.contains(name)) add_line(lines_, joined(name, ":"));
    }
    // A range counts the bytes as they are sent, and a part of compressed bytes is of no use.
    if (!fields.contains("Accept-Encoding"))
      add_line(lines_, fields.contains("Range") ? "Accept-Encoding: identity"
                                                : "Accept-Encoding: gzip, deflate");
    easy_.set(CURLOPT_HTTPHEADER, lines_.get());
    easy_.set(CURLOPT_PROXYHEADER, proxy_lines_.get());
  }

  const easy_handle& easy_;
  line_list lines_;
  line_list proxy_lines_;
  std::optional<headers> fields_of_get_;  ///< If the handle is set up for a GET with no body.
};

}  // namespace holdfast::http::detail
