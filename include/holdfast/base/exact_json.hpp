// JSON that reads back as it was written. Boost.JSON's own parser may change the last digit of a
// double before version 1.83, so this one gives the digits to std::from_chars.
#pragma once

#include <holdfast/base/config.hpp>

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/value_stack.hpp>

#include <charconv>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace holdfast {

struct not_json : std::invalid_argument {
  not_json(const std::string& why, std::size_t at) : invalid_argument(why), offset(at) {}

  std::size_t offset;
};

}  // namespace holdfast

namespace holdfast::detail {

inline constexpr std::size_t max_json_depth = 256;

/// The whole text comes at once, so only a string with escapes arrives in parts.
struct exact_json_builder {
  using text = boost::json::string_view;
  using error = boost::system::error_code;

  static constexpr std::size_t max_object_size = boost::json::object::max_size();
  static constexpr std::size_t max_array_size = boost::json::array::max_size();
  static constexpr std::size_t max_key_size = boost::json::string::max_size();
  static constexpr std::size_t max_string_size = boost::json::string::max_size();

  bool on_document_begin(error&) { return stack.reset(), true; }
  bool on_object_end(std::size_t size, error&) { return stack.push_object(size), true; }
  bool on_array_end(std::size_t size, error&) { return stack.push_array(size), true; }
  bool on_key_part(text part, std::size_t, error&) { return stack.push_chars(part), true; }
  bool on_key(text last, std::size_t, error&) { return stack.push_key(last), true; }
  bool on_string_part(text part, std::size_t, error&) { return stack.push_chars(part), true; }
  bool on_string(text last, std::size_t, error&) { return stack.push_string(last), true; }
  bool on_int64(std::int64_t value, text, error&) { return stack.push_int64(value), true; }
  bool on_uint64(std::uint64_t value, text, error&) { return stack.push_uint64(value), true; }
  bool on_bool(bool value, error&) { return stack.push_bool(value), true; }
  bool on_null(error&) { return stack.push_null(), true; }

  bool on_double(double value, text digits, error&) {
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (std::abs(value) > std::numeric_limits<float>::max()) has_huge_number = true;
    return stack.push_double(value), true;
  }

  static bool on_document_end(error&) { return true; }
  static bool on_object_begin(error&) { return true; }
  static bool on_array_begin(error&) { return true; }
  static bool on_number_part(text, error&) { return true; }
  static bool on_comment_part(text, error&) { return true; }
  static bool on_comment(text, error&) { return true; }

  boost::json::value_stack stack;
  bool has_huge_number = false;
};

struct parsed_json {
  boost::json::value tree;
  bool has_huge_number;  ///< One that is an infinity as a float, and perhaps as a double.
};

inline parsed_json parse_exact_json(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = max_json_depth;
  options.allow_invalid_utf8 = true;  // A std::string holds any bytes.
  boost::json::basic_parser<exact_json_builder> parser(options);
  boost::system::error_code error;
  const std::size_t used = parser.write_some(false, text.data(), text.size(), error);
  if (error || used != text.size()) throw not_json(error ? error.message() : "extra data", used);
  return {parser.handler().stack.release(), parser.handler().has_huge_number};
}

inline void require_exact_json(const boost::json::value& tree, std::size_t depth = 0) {
  if (tree.is_double() && !std::isfinite(tree.get_double())) {
    throw std::invalid_argument("JSON cannot hold an infinity or a NaN");
  }
  if (tree.is_structured() && depth >= max_json_depth) {
    throw std::invalid_argument("the JSON is nested more than 256 levels deep");
  }
  if (const auto* items = tree.if_array()) {
    for (const auto& item : *items) require_exact_json(item, depth + 1);
  } else if (const auto* members = tree.if_object()) {
    for (const auto& member : *members) require_exact_json(member.value(), depth + 1);
  }
}

}  // namespace holdfast::detail
