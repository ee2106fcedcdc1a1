// Parses `text/event-stream` as the HTML standard says (9.2.6). Bytes that are no UTF-8 are kept.
#pragma once

#include <holdfast/codec.hpp>
#include <holdfast/http/errors.hpp>
#include <holdfast/http_stream.hpp>

namespace holdfast::http::detail {

class event_parser {
 public:
  event_parser(std::size_t max_size, std::string_view last_id)
      : max_size_(max_size), last_id_(last_id) {}

  /// For each connection. An event that the last one has left unfinished is dropped.
  void begin() {
    line_.clear();
    pending_ = {.type = {}, .id = last_id_};
    is_first_line_ = true;
    follows_return_ = false;
  }

  /// Takes bytes off `rest` until an event is whole. Throws `errc::too_large`.
  std::optional<event> read(std::string_view& rest) {
    while (!rest.empty()) {
      if (std::exchange(follows_return_, false) && rest.starts_with('\n')) rest.remove_prefix(1);
      const auto is_end = [](char c) { return c == '\r' || c == '\n'; };
      const auto size = static_cast<std::size_t>(std::ranges::find_if(rest, is_end) - rest.begin());
      require_room(line_.size() + size, longest_prefix);
      line_ += rest.substr(0, size);
      rest.remove_prefix(size);
      if (rest.empty()) break;
      follows_return_ = rest.front() == '\r';
      rest.remove_prefix(1);
      std::optional<event> whole =
          take(std::exchange(is_first_line_, false) ? without_byte_order_mark(line_) : line_);
      line_.clear();
      if (whole) return whole;
    }
    return std::nullopt;
  }

  const std::string& last_id() const noexcept { return last_id_; }

  /// How long the server wants a client to wait before it reconnects.
  time_span retry() const noexcept { return retry_; }

 private:
  static constexpr std::size_t longest_prefix = 16;  // A byte order mark, a name, a colon, a space.

  void require_room(std::size_t size, std::size_t spare) const {
    if (size <= spare || size - spare <= max_size_) return;
    failed(errc::too_large, {},
           "an event is beyond max_event_size, " + std::to_string(max_size_) + " bytes")
        .raise();
  }

  std::optional<event> take(std::string_view line) {
    if (line.empty()) return dispatch();
    const std::string_view name = before(':', line);
    std::string_view value = line.substr(std::min(name.size() + 1, line.size()));
    if (value.starts_with(' ')) value.remove_prefix(1);
    if (name == "data") {
      require_room(pending_.data.size() + value.size(), 0);
      pending_.data.append(value) += '\n';
    }
    if (name == "event") pending_.type = value;
    if (name == "id" && value.find('\0') == std::string_view::npos) pending_.id = value;
    if (name == "retry" && !value.empty() && value.find_first_not_of("0123456789") == value.npos) {
      const std::optional<std::int64_t> count = codec<std::int64_t>::decode(value);
      retry_ = count ? time_span(std::chrono::milliseconds(*count)) : forever;
    }
    return std::nullopt;
  }

  std::optional<event> dispatch() {
    last_id_ = pending_.id;
    event whole = std::exchange(pending_, {.type = {}, .id = last_id_});
    if (whole.data.empty()) return std::nullopt;
    whole.data.pop_back();
    if (whole.type.empty()) whole.type = "message";
    return whole;
  }

  const std::size_t max_size_;
  std::string last_id_;
  time_span retry_ = std::chrono::seconds(3);
  std::string line_;
  event pending_;
  bool is_first_line_ = true;
  bool follows_return_ = false;
};

}  // namespace holdfast::http::detail
