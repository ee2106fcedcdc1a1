// Compresses a body for a test's server.
#pragma once

#include <string>
#include <zlib.h>

enum class wrapping { gzip = MAX_WBITS + 16, zlib = MAX_WBITS, none = -MAX_WBITS };

inline std::string compressed(std::string text, wrapping kind = wrapping::gzip) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, static_cast<int>(kind), 8, Z_DEFAULT_STRATEGY);
  std::string bytes(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = static_cast<uInt>(bytes.size());
  deflate(&stream, Z_FINISH);
  bytes.resize(stream.total_out);
  deflateEnd(&stream);
  return bytes;
}
