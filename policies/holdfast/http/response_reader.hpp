// Gathers what libcurl receives into a response, within bounds.
#pragma once

#include <holdfast/http/message.hpp>

#include <curl/curl.h>

namespace holdfast::http::detail {

class response_reader : holdfast::detail::pinned {
 public:
  response_reader(CURL* easy, std::size_t max_body_size) noexcept
      : easy_(easy), max_body_size_(max_body_size) {
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, &receive<&response_reader::on_line>);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, &receive<&response_reader::on_body>);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
  }

  /// Which bound it has refused the response for, if any.
  const std::string& excess() const noexcept { return excess_; }

  bool has_heard() const noexcept { return header_size_ != 0; }
  bool is_in_head() const noexcept { return is_in_head_; }

  /// To libcurl, a connection that is closed amid the headers may be a success.
  bool has_whole_head() const noexcept { return !is_in_head_ && status() >= 200; }

  /// A body that was compressed loses the fields that described it so.
  response take() {
    answer_.status = status();
    if (!answer_.body.empty() && is_compressed()) {
      answer_.headers.erase("Content-Encoding");
      answer_.headers.erase("Content-Length");
    }
    header_size_ = 0;
    return std::exchange(answer_, {});
  }

 private:
  static constexpr std::size_t max_header_size = std::size_t{256} * 1024;

  template <bool (response_reader::*accept)(std::string_view)>
  static std::size_t receive(char* bytes, std::size_t, std::size_t size, void* self) noexcept {
    try {
      if ((static_cast<response_reader*>(self)->*accept)({bytes, size})) return size;
      return CURL_WRITEFUNC_ERROR;
    } catch (const std::bad_alloc&) {
      return CURL_WRITEFUNC_ERROR;
    }
  }

  // Interim responses come before the real one, and trailers after its blank line.
  bool on_line(std::string_view line) {
    header_size_ += line.size();
    if (header_size_ > max_header_size) return refuse("its headers are beyond", max_header_size);
    headers& fields = answer_.headers;
    const std::string_view text = trimmed(line, " \t\r\n");
    const std::size_t colon = text.find(':');
    if (line.starts_with("HTTP/") && answer_.body.empty()) {
      fields.clear();
      fields.reserve(12);
      is_in_head_ = true;
    } else if (text.empty() || !is_in_head_) {
      is_in_head_ = false;
    } else if (line.front() == ' ' || line.front() == '\t') {
      if (!fields.empty()) fields.back().second.append(" ").append(text);
    } else if (colon != std::string_view::npos) {
      fields.emplace_back(trimmed(text.substr(0, colon)), trimmed(text.substr(colon + 1)));
    }
    return true;
  }

  bool on_body(std::string_view bytes) {
    std::string& body = answer_.body;
    const std::size_t least = std::max(body.size() + bytes.size(), body.empty() ? promised() : 0);
    if (least > max_body_size_) return refuse("its body is beyond max_body_size,", max_body_size_);
    if (body.empty()) body.reserve(std::min<std::size_t>(least, 1 << 24));
    body.append(bytes);
    return true;
  }

  int status() const noexcept {
    long number = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &number);
    return static_cast<int>(number);
  }

  std::size_t promised() const noexcept {
    curl_off_t size = 0;
    curl_easy_getinfo(easy_, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    return size > 0 && !is_compressed() ? static_cast<std::size_t>(size) : 0;
  }

  bool is_compressed() const noexcept { return answer_.headers.contains("Content-Encoding"); }

  bool refuse(std::string_view what, std::size_t bound) {
    excess_.assign(what).append(" ").append(std::to_string(bound)).append(" bytes");
    return false;
  }

  CURL* const easy_;
  const std::size_t max_body_size_;
  response answer_;
  std::size_t header_size_ = 0;
  bool is_in_head_ = false;
  std::string excess_;
};

}  // namespace holdfast::http::detail
