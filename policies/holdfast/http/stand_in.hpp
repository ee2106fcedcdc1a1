// Sends one hop to a client's `transport`, in place of the network.
#pragma once

#include <holdfast/http/decoding.hpp>
#include <holdfast/http/request_body.hpp>
#include <holdfast/http/unread_body.hpp>

namespace holdfast::http::detail {

/// Stops once it has more than `most` bytes.
inline task<std::string> whole_of(stream<std::string> pieces, std::size_t most) {
  std::string all;
  while (all.size() <= most) {
    const std::optional<std::string> piece = co_await pieces.next();
    if (!piece) break;
    all += *piece;
  }
  co_return all;
}

inline task<result<response>> ask_transport(const hop& next) {
  request asked{std::string(next.method), next.where.text(), next.fields};
  asked.headers.erase("Proxy-Authorization");
  try {
    const request_body body(next);
    asked.body = co_await whole_of(body.bytes(), asked.body.max_size());
    if (*next.on_upload && next.has_body()) (*next.on_upload)({asked.body.size(), body.size()});
  } catch (...) {
    co_return fail(std::current_exception()).as_indirect();
  }
  try {
    result<response> outcome = co_await next.options->transport(asked);
    if (!outcome || (next.reads_stream && !next.needs_only_head(*outcome))) co_return outcome;
    const std::size_t most = next.options->max_body_size;
    if (const auto notes = outcome->notes; notes && notes->unread) {
      outcome->notes.reset();
      outcome->body = co_await whole_of(std::move(notes->unread->bytes), most);
    }
    if (outcome->body.size() <= most) co_return outcome;
    if (!next.needs_only_head(*outcome))
      co_return failed(errc::too_large, next.shown(), body_beyond(most));
    replace_body(*outcome, {});
    co_return outcome;
  } catch (...) {
    co_return fail(std::current_exception());
  }
}

}  // namespace holdfast::http::detail
