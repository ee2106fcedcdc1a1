// Undoes a body's compression. libcurl would take half of a compressed stream for the whole.
#pragma once

#include <holdfast/http/errors.hpp>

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

/// The code is `broken_transfer` if `bytes` end too early.
inline std::optional<decoding_fault> inflate_all(std::string& bytes, bool is_gzip,
                                                 std::size_t max_size) {
  constexpr std::string_view gzip_mark = "\x1f\x8b";
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
  // Some servers leave out the zlib header that "deflate" should have.
  const bool has_header =
      is_gzip || bytes.starts_with(gzip_mark) ||
      (bytes.size() > 1 && byte(0) % 16 == 8 && (byte(0) * 256 + byte(1)) % 31 == 0);
  z_stream stream{};
  if (inflateInit2(&stream, has_header ? MAX_WBITS + 32 : -MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);

  std::string plain;
  std::array<char, 32768> piece;
  for (std::size_t used = 0;;) {
    const auto offered = static_cast<uInt>(std::min(bytes.size() - used, std::size_t{1} << 30U));
    stream.next_in = reinterpret_cast<Bytef*>(bytes.data() + used);
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int state = inflate(&stream, Z_NO_FLUSH);
    used += offered - stream.avail_in;
    plain.append(piece.data(), piece.size() - stream.avail_out);
    if (plain.size() > max_size) return decoding_fault{errc::too_large, body_beyond(max_size)};
    if (state == Z_BUF_ERROR)
      return decoding_fault{errc::broken_transfer, "its compressed body ends early"};
    if (state == Z_OK) continue;
    if (state != Z_STREAM_END)
      return decoding_fault{errc::bad_encoding, stream.msg != nullptr ? stream.msg : ""};
    const std::string_view rest = std::string_view(bytes).substr(used, 2);
    if (rest.empty() || !gzip_mark.starts_with(rest)) break;  // Else another gzip member follows.
    inflateReset(&stream);
  }
  bytes = std::move(plain);
  return std::nullopt;
}

/// A body that was compressed loses the fields that described it so. One with any other label, and
/// a range, stay as they came.
inline std::optional<decoding_fault> decode(response& answer, std::size_t max_size,
                                            bool is_ended_by_close) {
  for (const std::string_view each : answer.headers.items("Transfer-Encoding")) {
    if (!is_among(each, {"chunked", "identity"}) && !answer.body.empty())
      return decoding_fault{errc::bad_encoding,
                            "it has a Transfer-Encoding that was not asked for"};
  }
  if (!answer.headers.contains("Content-Encoding")) return std::nullopt;
  std::vector<std::string_view> codings = answer.headers.items("Content-Encoding");
  std::erase_if(codings, [](std::string_view each) { return same_name(each, "identity"); });
  const auto is_known = [](auto each) { return is_among(each, {"gzip", "x-gzip", "deflate"}); };
  constexpr std::size_t most_codings = 4;
  const bool is_decoded = answer.status != 206 && (!answer.body.empty() || is_ended_by_close) &&
                          !codings.empty() && codings.size() <= most_codings &&
                          std::ranges::all_of(codings, is_known);

  std::optional<decoding_fault> fault;
  for (auto each = codings.rbegin(); is_decoded && !fault && each != codings.rend(); ++each)
    fault = inflate_all(answer.body, !same_name(*each, "deflate"), max_size);
  if (!fault && answer.body.size() > max_size)
    return decoding_fault{errc::too_large, body_beyond(max_size)};
  // With its promised length it is all that the server has, so another attempt would get the same.
  if (fault && fault->code == errc::broken_transfer && answer.headers.contains("Content-Length"))
    fault->code = errc::bad_encoding;
  if (is_decoded && !fault) replace_body(answer, std::move(answer.body));
  return fault;
}

}  // namespace holdfast::http::detail
