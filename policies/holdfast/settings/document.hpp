// The text of the settings, parsed; and mistakes in it, with their places.
#pragma once

#include <holdfast/settings.hpp>

#include <algorithm>
#include <toml++/toml.h>

namespace holdfast::detail {

class settings_document {
 public:
  /// `name` is for messages.
  settings_document(std::string name, std::string_view text) : name_(std::move(name)) {
    if (text.size() > max_settings_size) refuse(0, "it is larger than 1 MiB");
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
      refuse(0, "it is in UTF-16: save it as UTF-8");
    }
    require_shallow(text);
    try {
      root_ = toml::parse(text);
    } catch (const toml::parse_error& error) {
      refuse(error.source().begin.line, std::string(error.description()) + quoted_key(text, error));
    }
  }

  const toml::table& root() const noexcept { return root_; }

  [[noreturn]] void refuse(std::size_t line, const std::string& why) const {
    const std::string place = line != 0 ? name_ + ':' + std::to_string(line) : name_;
    throw std::invalid_argument("holdfast: " + place + ": " + why);
  }

 private:
  // toml++ recurses once for each part of a dotted key, with no limit. It does limit nested lists,
  // the one way in which the depths of several lines add up.
  void require_shallow(std::string_view text) const {
    std::size_t line = 1;
    std::size_t in_line = 0;
    std::size_t surplus = 0;
    for (const char each : text) {
      if (each == '\n') ++line;
      if (each == '\n') in_line = 0;
      if (each == '.' && ++in_line > 20 && ++surplus > 4000) {
        refuse(line, "it has too many dots: over 4,000 beyond the first 20 of each line");
      }
    }
  }

  /// toml++ does not say which key it was reading, and text with no quotes is a common slip.
  static std::string quoted_key(std::string_view text, const toml::parse_error& error) {
    for (std::size_t line = 1; line < error.source().begin.line; ++line) {
      text.remove_prefix(text.find('\n') + 1);
    }
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (line.find('=') == std::string_view::npos) return {};
    std::string value(line.substr(line.find('=')));
    std::erase(value, ' ');
    const auto starts_unit = [](unsigned char one, unsigned char next) {
      return std::isdigit(one) != 0 && std::isalpha(next) != 0;
    };
    const bool is_bare = value.find_first_of("\"'") == std::string::npos &&
                         std::ranges::adjacent_find(value, starts_unit) != value.end();
    return ", in `" + std::string(line.substr(0, 100)) + '`' +
           (is_bare ? R"(; a duration needs quotes, as in "12s")" : "");
  }

  std::string name_;
  toml::table root_;
};

}  // namespace holdfast::detail
