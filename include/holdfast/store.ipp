// The stored form of dates, tags and their tokens is described in docs/redis.md.

#pragma once

#include <holdfast/core/store_state.hpp>
#include <holdfast/shared_store.hpp>

namespace holdfast {

namespace detail {

inline constexpr std::string_view dated_header = "hf1:dated\n";
inline constexpr std::string_view tagged_header = "hf2:tagged\n";
inline constexpr std::string_view token_header = "hf2:tag\n";

inline bool take_header(std::string_view& bytes, std::string_view header) noexcept {
  if (!bytes.starts_with(header)) return false;
  bytes.remove_prefix(header.size());
  return true;
}

template <number Number>
std::optional<Number> take_number_line(std::string_view& bytes) {
  const std::size_t end = bytes.find('\n');
  if (end == std::string_view::npos) return std::nullopt;
  return codec<Number>::decode(std::exchange(bytes, bytes.substr(end + 1)).substr(0, end));
}

std::string encode_terms(const entry_terms& terms) {
  std::string bytes;
  if (terms.is_plain()) return bytes;
  const auto add_line = [&](auto number) { bytes.append(std::to_string(number)) += '\n'; };
  if (terms.seals) {
    bytes = tagged_header;
    add_line(terms.seals->size());
    for (const tag_seal& seal : *terms.seals) {
      add_line(seal.token);
      add_line(seal.name.size());
      bytes += seal.name;
    }
  }
  bytes += dated_header;
  add_line(std::chrono::nanoseconds(terms.refresh_at.time_since_epoch()).count());
  add_line(std::chrono::nanoseconds(terms.expires.time_since_epoch()).count());
  return bytes;
}

// A value with no dates is fresh for as long as its store has it.
std::optional<entry_terms> take_terms(std::string_view& bytes) {
  entry_terms terms;
  if (take_header(bytes, tagged_header)) {
    const auto count = take_number_line<std::size_t>(bytes);
    if (!count) return std::nullopt;
    std::vector<tag_seal> seals;
    while (seals.size() < *count) {
      const auto token = take_number_line<std::uint64_t>(bytes);
      const auto size = take_number_line<std::size_t>(bytes);
      if (!token || !size || *size > bytes.size()) return std::nullopt;
      seals.push_back({std::string(bytes.substr(0, *size)), *token});
      bytes.remove_prefix(*size);
    }
    if (*count != 0) terms.seals = std::make_shared<std::vector<tag_seal>>(std::move(seals));
  }
  if (take_header(bytes, dated_header)) {
    const auto refresh_at = take_number_line<std::int64_t>(bytes);
    const auto expires = take_number_line<std::int64_t>(bytes);
    if (!refresh_at || !expires) return std::nullopt;
    terms.refresh_at = time_point(std::chrono::nanoseconds(*refresh_at));
    terms.expires = time_point(std::chrono::nanoseconds(*expires));
  }
  return terms;
}

std::shared_ptr<store_notes> find_notes(const void* store, const std::type_info& type,
                                        store_notes* (*make)()) {
  const std::shared_ptr<store_state> state = store_state::of(store);
  return {state, &state->notes(type, make)};
}

}  // namespace detail

std::string codec<tag_token>::encode(tag_token token) {
  return std::string(detail::token_header) + std::to_string(token.number);
}

std::optional<tag_token> codec<tag_token>::decode(std::string_view bytes) {
  if (!detail::take_header(bytes, detail::token_header)) return std::nullopt;
  const std::optional<std::uint64_t> number = codec<std::uint64_t>::decode(bytes);
  return number ? std::optional(tag_token{*number}) : std::nullopt;
}

}  // namespace holdfast
