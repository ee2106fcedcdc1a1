// Checks for programmer errors. Each throws std::invalid_argument, naming the option and its value.
#pragma once

#include <holdfast/time_span.hpp>

#include <cstddef>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace holdfast {

inline constexpr std::size_t max_key_size = std::size_t{64} * 1024;
inline constexpr std::size_t max_tag_size = 4096;
inline constexpr std::size_t max_tags = 1024;  ///< Of one value.

namespace detail {

[[noreturn]] void refuse(std::string_view name, std::string_view rule, std::string_view value);

}  // namespace detail

void require_positive(std::string_view name, time_span value);

template <std::integral Count>
void require_positive(std::string_view name, Count value) {
  if (value < 1) detail::refuse(name, "at least 1", std::to_string(value));
}

void require_not_negative(std::string_view name, time_span value);

template <std::signed_integral Count>
void require_not_negative(std::string_view name, Count value) {
  if (value < 0) detail::refuse(name, "zero or more", std::to_string(value));
}

/// Both ends are allowed.
void require_between(std::string_view name, double value, double least, double most);
void require_between(std::string_view name, time_span value, time_span least, time_span most);

/// For a pointer or a function.
template <class Value>
  requires std::constructible_from<bool, const Value&>
void require_set(std::string_view name, const Value& value) {
  if (!value) detail::refuse(name, "set", "empty");
}

void require_key(std::string_view key);
void require_tag(std::string_view name);

}  // namespace holdfast
