// A cached value that knows when it is due for a refresh and when it expires, so that any store can
// keep it past its TTL.
#pragma once

#include <holdfast/codec.hpp>
#include <holdfast/time_span.hpp>

#include <utility>

namespace holdfast {

template <class T>
struct dated {
  using payload_type = T;

  T value;
  time_point refresh_at = time_point::max();
  time_point expires = time_point::max();
};

template <class T>
bool has_dates(const dated<T>& entry) noexcept {
  return entry.refresh_at != time_point::max() || entry.expires != time_point::max();
}

/// The user's own value in what a cache has stored.
template <std::destructible Stored>
const auto& payload_of(const Stored& stored) noexcept {
  if constexpr (requires {
                  requires std::derived_from<Stored, dated<typename Stored::payload_type>>;
                }) {
    return stored.value;
  } else {
    return stored;
  }
}

namespace detail {

/// Takes the first line off `bytes`.
template <number Number>
std::optional<Number> take_number_line(std::string_view& bytes) {
  const std::size_t end = bytes.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  return codec<Number>::decode(std::exchange(bytes, bytes.substr(end + 1)).substr(0, end));
}

}  // namespace detail

/// Part of the stored format: see docs/redis.md.
template <encodable T>
struct codec<dated<T>> {
  static constexpr std::string_view name = "dated";

  static std::string encode(const dated<T>& entry) {
    return line_of(entry.refresh_at) + line_of(entry.expires) + to_stored_bytes(entry.value);
  }

  static std::optional<dated<T>> decode(std::string_view bytes) {
    const std::optional<time_point> refresh_at = take_time(bytes);
    const std::optional<time_point> expires = take_time(bytes);
    std::optional<T> value = refresh_at && expires ? from_stored_bytes<T>(bytes) : std::nullopt;
    if (!value) return std::nullopt;
    return dated<T>{std::move(*value), *refresh_at, *expires};
  }

  /// A value with no dates is fresh for as long as its store has it.
  static std::optional<dated<T>> upgrade(std::string_view stored) {
    std::optional<T> value = from_stored_bytes<T>(stored);
    if (!value) return std::nullopt;
    return dated<T>{std::move(*value)};
  }

 private:
  static std::string line_of(time_point time) {
    return std::to_string(std::chrono::nanoseconds(time.time_since_epoch()).count()) + '\n';
  }

  static std::optional<time_point> take_time(std::string_view& bytes) {
    const std::optional<std::int64_t> count = detail::take_number_line<std::int64_t>(bytes);
    if (!count) return std::nullopt;
    return time_point(std::chrono::nanoseconds(*count));
  }
};

}  // namespace holdfast
