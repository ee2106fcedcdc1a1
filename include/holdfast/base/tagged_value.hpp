// A cached value that is good only while none of its tags has been invalidated.
#pragma once

#include <holdfast/base/dated.hpp>

#include <atomic>
#include <vector>

namespace holdfast {

/// What ties a value to one of its tags: a flag in memory, or a token in a shared store.
struct tag_seal {
  std::string name{};
  std::uint64_t token = 0;
  std::shared_ptr<const std::atomic<bool>> is_broken{};
};

template <class T>
struct tagged_value : dated<T> {
  std::shared_ptr<const std::vector<tag_seal>> seals{};  ///< Null if it has no tags.
};

/// What a shared store holds under `key_of_tag`. Erasing it invalidates the tag, since the next
/// token is another.
struct tag_token {
  std::uint64_t number = 0;
};

/// No UTF-8 text begins with this.
inline constexpr std::string_view tag_key_prefix = "\xfftag:";

inline std::string key_of_tag(std::string_view name) {
  return std::string(tag_key_prefix).append(name);
}

/// Calls `use` with `value` as the plainest type that says all about it.
template <std::copy_constructible T, class Use>
void as_plainest(T value, Use use) {
  use(std::move(value));
}

template <std::copy_constructible T, class Use>
void as_plainest(tagged_value<T> entry, Use use) {
  if (entry.seals) return use(std::move(entry));
  if (has_dates(entry)) return use(static_cast<dated<T>&&>(entry));
  use(std::move(entry.value));
}

// These are part of the stored format: see docs/redis.md.

template <class T>
inline constexpr std::string_view detail::format_of<tagged_value<T>> = "hf2:";
template <>
inline constexpr std::string_view detail::format_of<tag_token> = "hf2:";

template <>
struct codec<tag_token> {
  static constexpr std::string_view name = "tag";

  static std::string encode(tag_token token) { return std::to_string(token.number); }

  static std::optional<tag_token> decode(std::string_view bytes) {
    const std::optional<std::uint64_t> number = codec<std::uint64_t>::decode(bytes);
    return number ? std::optional(tag_token{*number}) : std::nullopt;
  }
};

template <encodable T>
struct codec<tagged_value<T>> {
  static constexpr std::string_view name = "tagged";

  static std::string encode(const tagged_value<T>& entry) {
    std::string bytes = std::to_string(entry.seals ? entry.seals->size() : 0) + '\n';
    for (std::size_t at = 0; entry.seals && at < entry.seals->size(); ++at) {
      const tag_seal& seal = (*entry.seals)[at];
      bytes += std::to_string(seal.token) + '\n' + std::to_string(seal.name.size()) + '\n';
      bytes += seal.name;
    }
    return bytes + to_stored_bytes<dated<T>>(entry);
  }

  static std::optional<tagged_value<T>> decode(std::string_view bytes) {
    const auto count = detail::take_number_line<std::size_t>(bytes);
    if (!count) return std::nullopt;
    std::vector<tag_seal> seals;
    while (seals.size() < *count) {
      const auto token = detail::take_number_line<std::uint64_t>(bytes);
      const auto size = detail::take_number_line<std::size_t>(bytes);
      if (!token || !size || *size > bytes.size()) return std::nullopt;
      seals.push_back({std::string(bytes.substr(0, *size)), *token});
      bytes.remove_prefix(*size);
    }
    std::optional<tagged_value<T>> entry = upgrade(bytes);
    if (entry && *count != 0)
      entry->seals = std::make_shared<std::vector<tag_seal>>(std::move(seals));
    return entry;
  }

  /// A value of format 1 has no tags.
  static std::optional<tagged_value<T>> upgrade(std::string_view stored) {
    std::optional<dated<T>> entry = from_stored_bytes<dated<T>>(stored);
    if (!entry) return std::nullopt;
    return tagged_value<T>{std::move(*entry)};
  }
};

}  // namespace holdfast
