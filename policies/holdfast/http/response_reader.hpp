// Gathers what libcurl receives into a response, within bounds.
#pragma once

#include <holdfast/http/body_flow.hpp>
#include <holdfast/http/errors.hpp>
#include <holdfast/http/libcurl.hpp>

namespace holdfast::http::detail {

class response_reader : boost::noncopyable {
 public:
  /// It calls `on_heard` at the end of a head, and for each piece of the body.
  response_reader(const easy_handle& easy, std::size_t max_body_size,
                  std::function<void()> on_heard) noexcept
      : easy_(easy), max_body_size_(max_body_size), on_heard_(std::move(on_heard)) {
    easy.set(CURLOPT_HEADERFUNCTION, &receive<&response_reader::on_line>);
    easy.set(CURLOPT_HEADERDATA, this);
    easy.set(CURLOPT_WRITEFUNCTION, &receive_body);
    easy.set(CURLOPT_WRITEDATA, this);
  }

  /// From now on the body goes there, with no bound, and trailers are ignored.
  void divert_to(body_flow& flow) noexcept { diverted_ = &flow; }

  /// Which bound it has refused the response for, if any.
  const std::string& excess() const noexcept { return excess_; }

  bool has_heard() const noexcept { return header_size_ != 0; }
  bool is_in_head() const noexcept { return is_in_head_; }

  /// To libcurl, a connection that is closed amid the headers may be a success.
  bool has_whole_head() const noexcept {
    return !is_in_head_ && answer_.status >= 200 && has_heard();
  }

  const response& head() const noexcept { return answer_; }

  /// Whether it has a body whose end nothing shows but the end of the connection or the stream.
  bool lacks_length(std::string_view method) const noexcept {
    return method != "HEAD" && answer_.status != 204 && answer_.status != 304 &&
           !answer_.headers.contains("Content-Length") &&
           !answer_.headers.contains("Transfer-Encoding");
  }

  bool is_http_1() const noexcept { return is_http_1_; }

  response take() {
    header_size_ = 0;
    excess_.clear();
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

  static std::size_t receive_body(char* bytes, std::size_t, std::size_t size, void* self) noexcept {
    body_flow* const flow = static_cast<response_reader*>(self)->diverted_;
    if (flow == nullptr) return receive<&response_reader::on_body>(bytes, 1, size, self);
    try {
      return flow->receive({bytes, size}) ? size : CURL_WRITEFUNC_PAUSE;
    } catch (const std::bad_alloc&) {
      return CURL_WRITEFUNC_ERROR;
    }
  }

  // Interim responses come before the real one, and trailers after its blank line.
  bool on_line(std::string_view line) {
    header_size_ += line.size();
    if (header_size_ > max_header_size)
      return refuse("its headers are beyond " + std::to_string(max_header_size) + " bytes");
    if (diverted_ != nullptr) return true;
    headers& fields = answer_.headers;
    const std::string_view text = trimmed<'\r', '\n'>(line);
    const std::size_t colon = text.find(':');
    if (line.starts_with("HTTP/") && answer_.body.empty()) {
      fields.clear();
      fields.reserve(12);
      is_in_head_ = true;
      is_http_1_ = line.starts_with("HTTP/1");
    } else if (text.empty() || !is_in_head_) {
      is_in_head_ = false;
      answer_.status = static_cast<int>(easy_.info<long>(CURLINFO_RESPONSE_CODE));
      on_heard_();
    } else if (line.front() == ' ' || line.front() == '\t') {
      if (!fields.empty()) fields.back().second.append(" ").append(text);
    } else if (colon != std::string_view::npos) {
      fields.emplace_back(trimmed(text.substr(0, colon)), trimmed(text.substr(colon + 1)));
    }
    return true;
  }

  bool on_body(std::string_view bytes) {
    std::string& body = answer_.body;
    const curl_off_t promised =
        body.empty() ? easy_.info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T) : 0;
    const auto least = static_cast<std::size_t>(
        std::max<curl_off_t>(std::ssize(body) + std::ssize(bytes), promised));
    // Compression can make a body slightly longer. `decode` then applies the bound itself.
    if (least > max_body_size_ && (!answer_.headers.contains("Content-Encoding") ||
                                   least - least / 64 - 1 > max_body_size_ + 1024))
      return refuse(body_beyond(max_body_size_));
    if (body.empty()) body.reserve(std::min<std::size_t>(least, 1 << 24));
    body.append(bytes);
    on_heard_();
    return true;
  }

  bool refuse(std::string why) {
    excess_ = std::move(why);
    return false;
  }

  const easy_handle& easy_;
  const std::size_t max_body_size_;
  const std::function<void()> on_heard_;
  body_flow* diverted_ = nullptr;
  response answer_;
  std::size_t header_size_ = 0;
  bool is_in_head_ = false;
  bool is_http_1_ = false;
  std::string excess_;
};

}  // namespace holdfast::http::detail
