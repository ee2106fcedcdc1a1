// The body of a response that is still to be read, as it passes through the policies with its head.
#pragma once

#include <holdfast/http_stream.hpp>
#include <holdfast/policy.hpp>

namespace holdfast::http::detail {

struct unread_body {
  lasting_work work;  // First, so that the permits outlast the transfer.
  stream<std::string> bytes;
  bool is_decoded = false;
  bool is_indirect = false;  ///< It comes from another origin than the one that was asked.
  std::string source;        ///< For messages.
};

inline void attach(response& head, stream<std::string> bytes, bool is_decoded) {
  const auto notes = std::make_shared<response::annotations>();
  notes->unread = std::make_shared<unread_body>();
  notes->unread->bytes = std::move(bytes);
  notes->unread->is_decoded = is_decoded;
  head.notes = notes;
}

inline stream<std::string> in_one_piece(std::string bytes) { co_yield std::move(bytes); }

/// A transport or a `fallback` may have given a whole body, which is then taken out of `answer`.
inline std::shared_ptr<unread_body> unread_body_of(response& answer) {
  if (answer.notes && answer.notes->unread) return answer.notes->unread;
  auto made = std::make_shared<unread_body>();
  made->bytes = in_one_piece(std::exchange(answer.body, {}));
  made->is_decoded = true;
  return made;
}

}  // namespace holdfast::http::detail
