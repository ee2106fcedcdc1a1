// The text of the settings, parsed; and mistakes in it, with their places.
#pragma once

#include <holdfast/base/require.hpp>

#include <boost/algorithm/string/join.hpp>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <toml++/toml.h>

namespace holdfast {

inline constexpr std::size_t max_settings_size = std::size_t{1} << 20U;

namespace detail {

/// It reads one byte beyond the limit, and no more.
inline std::string read_settings_file(const std::filesystem::path& file) {
  std::ifstream in(file, std::ios::binary);
  std::string text(max_settings_size + 1, '\0');
  in.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!in.is_open() || in.bad()) {
    throw std::invalid_argument("holdfast: " + file.string() +
                                ": it cannot be read: " + std::generic_category().message(errno));
  }
  return text.substr(0, static_cast<std::size_t>(in.gcount()));
}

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

  bool empty() const noexcept { return root_.empty(); }

  /// The whole for an empty name. A dotted one may name a table within a table.
  const toml::table& section(const std::string& name) const {
    const toml::node* found = name.empty() ? &root_ : root_.get(name);
    if (found == nullptr) found = root_.at_path(name).node();
    if (found != nullptr && found->is_table()) return *found->as_table();
    if (found != nullptr) refuse(*found, name + " must be a section, as in [" + name + ']');
    std::vector<std::string> others;
    for (const auto& [key, value] : root_) others.emplace_back(key.str());
    refuse(0, "there is no section [" + name + ']' + advice(name, others));
  }

  [[noreturn]] void refuse(const toml::node& at, const std::string& why) const {
    refuse(at.source().begin.line, why);
  }

  [[noreturn]] void refuse(std::size_t line, const std::string& why) const {
    const std::string place = line != 0 ? name_ + ':' + std::to_string(line) : name_;
    throw std::invalid_argument("holdfast: " + place + ": " + why);
  }

  /// What to say after `wrong` was none of `known`. With `all`, the words before a list of them, it
  /// lists them unless one is close.
  static std::string advice(std::string_view wrong, const std::vector<std::string>& known,
                            const std::string& all = {}) {
    if (known.empty()) return {};
    const auto to_wrong = [&](const std::string& each) { return distance(wrong, each); };
    const std::string& nearest = *std::ranges::min_element(known, {}, to_wrong);
    if (all.empty() || to_wrong(nearest) * 3 <= wrong.size()) return "; the nearest is " + nearest;
    return "; " + all + ' ' + boost::algorithm::join(known, ", ");
  }

 private:
  /// The edits that turn one into the other, as far as their first 64 bytes go.
  static std::size_t distance(std::string_view from, std::string_view to) {
    to = to.substr(0, 64);
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), std::size_t{0});
    for (const char each : from.substr(0, 64)) {
      std::size_t diagonal = row[0]++;
      for (std::size_t at = 1; at < row.size(); ++at) {
        const bool is_same = std::tolower(static_cast<unsigned char>(each)) == to[at - 1];
        const std::size_t best =
            std::min({row[at] + 1, row[at - 1] + 1, diagonal + (is_same ? 0 : 1)});
        diagonal = std::exchange(row[at], best);
      }
    }
    return row.back();
  }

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

}  // namespace detail
}  // namespace holdfast
