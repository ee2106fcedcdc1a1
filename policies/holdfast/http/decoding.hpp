// Undoes a body's compression. libcurl would take half of a compressed stream for the whole.
#pragma once

#include <holdfast/http/errors.hpp>

#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <zlib.h>

namespace holdfast::http::detail {

struct decoding_fault {
  errc code;
  std::string why;
};

/// Also drops the fields that described the body as it came.
inline void replace_body(response& answer, std::string body) {
  answer.body = std::move(body);
  answer.headers.erase("Content-Encoding");
  answer.headers.erase("Content-Length");
}

/// Undoes gzip or deflate, piece by piece.
class inflater : boost::noncopyable {
 public:
  explicit inflater(std::string_view coding) noexcept : is_gzip_(!same_name(coding, "deflate")) {}
  ~inflater() { inflateEnd(&stream_); }

  void add(std::string bytes) {
    if (is_past_end_) return;
    input_ = used_ == input_.size() ? std::move(bytes) : input_.substr(used_) + bytes;
    used_ = 0;
  }

  /// Appends to `plain` until that is longer than `most`, or more input is needed.
  std::optional<decoding_fault> read(std::string& plain, std::size_t most) {
    std::array<char, 32768> piece;
    while (plain.size() <= most && is_ready()) {
      const auto offered = static_cast<uInt>(std::min(rest().size(), std::size_t{1} << 30U));
      stream_.next_in = reinterpret_cast<Bytef*>(input_.data() + used_);
      stream_.avail_in = offered;
      stream_.next_out = reinterpret_cast<Bytef*>(piece.data());
      stream_.avail_out = piece.size();
      const int state = inflate(&stream_, Z_NO_FLUSH);
      used_ += offered - stream_.avail_in;
      plain.append(piece.data(), piece.size() - stream_.avail_out);
      is_at_end_ = state == Z_STREAM_END;
      if (state == Z_BUF_ERROR) break;
      if (state != Z_OK && !is_at_end_)
        return decoding_fault{errc::bad_encoding, stream_.msg != nullptr ? stream_.msg : ""};
    }
    return std::nullopt;
  }

  /// Once all has been added and read. With its promised length the body is all that the server
  /// has, so another attempt would get the same.
  std::optional<decoding_fault> finish(bool had_length) const {
    if (is_at_end_) return std::nullopt;
    return decoding_fault{had_length ? errc::bad_encoding : errc::broken_transfer,
                          "its compressed body ends early"};
  }

 private:
  static constexpr std::string_view gzip_mark = "\x1f\x8b";

  std::string_view rest() const noexcept { return std::string_view(input_).substr(used_); }

  bool is_ready() {
    if (stream_.state == nullptr) return rest().size() > 1 && (start(), true);
    if (!is_at_end_) return true;
    is_past_end_ = !gzip_mark.starts_with(rest().substr(0, 2));
    if (is_past_end_ || rest().empty()) return false;
    return inflateReset(&stream_) == Z_OK;  // Another gzip member follows.
  }

  // Some servers leave out the zlib header that "deflate" should have.
  void start() {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(rest()[at]); };
    const bool has_header = is_gzip_ || rest().starts_with(gzip_mark) ||
                            (byte(0) % 16 == 8 && (byte(0) * 256 + byte(1)) % 31 == 0);
    if (inflateInit2(&stream_, has_header ? MAX_WBITS + 32 : -MAX_WBITS) != Z_OK)
      throw std::bad_alloc();
  }

  const bool is_gzip_;
  z_stream stream_{};
  std::string input_;
  std::size_t used_ = 0;
  bool is_at_end_ = false;
  bool is_past_end_ = false;  ///< What follows is ignored.
};

inline std::optional<decoding_fault> check_transfer_coding(const response& answer) {
  for (const std::string_view each : answer.headers.items("Transfer-Encoding")) {
    if (!is_among(each, {"chunked", "identity"}))
      return decoding_fault{errc::bad_encoding,
                            "it has a Transfer-Encoding that was not asked for"};
  }
  return std::nullopt;
}

/// In the order in which to undo them. None for a range, for an unknown one, or beyond `most`.
inline std::vector<std::string_view> codings_of(const response& answer, std::size_t most) {
  std::vector<std::string_view> codings = answer.headers.items("Content-Encoding");
  std::erase_if(codings, [](std::string_view each) { return same_name(each, "identity"); });
  const auto is_known = [](auto each) { return is_among(each, {"gzip", "x-gzip", "deflate"}); };
  if (answer.status == 206 || codings.size() > most || !std::ranges::all_of(codings, is_known))
    return {};
  return {codings.rbegin(), codings.rend()};
}

/// A body that was compressed loses the fields that described it so. One with any other label, and
/// a range, stay as they came.
inline std::optional<decoding_fault> decode(response& answer, std::size_t max_size,
                                            bool is_ended_by_close) {
  if (auto fault = check_transfer_coding(answer); fault && !answer.body.empty()) return fault;
  if (!answer.headers.contains("Content-Encoding")) return std::nullopt;
  const bool has_body = !answer.body.empty() || is_ended_by_close;
  const std::vector<std::string_view> codings = codings_of(answer, has_body ? 4 : 0);
  for (const std::string_view each : codings) {
    inflater undo(each);
    undo.add(std::exchange(answer.body, {}));
    if (auto fault = undo.read(answer.body, max_size)) return fault;
    if (answer.body.size() > max_size) break;
    if (auto fault = undo.finish(answer.headers.contains("Content-Length"))) return fault;
  }
  if (answer.body.size() > max_size) return decoding_fault{errc::too_large, body_beyond(max_size)};
  if (!codings.empty()) replace_body(answer, std::move(answer.body));
  return std::nullopt;
}

}  // namespace holdfast::http::detail
