// The text of the settings, parsed; and mistakes in it, with their places.
#pragma once

#include <holdfast/base/require.hpp>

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

  /// What to say after `wrong` was none of `known`.
  static std::string advice(std::string_view wrong, const std::vector<std::string>& known) {
    if (known.empty()) return {};
    const auto to_wrong = [&](const std::string& each) { return distance(wrong, each); };
    return "; the nearest is " + *std::ranges::min_element(known, {}, to_wrong);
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

  // toml++ recurses once for each part of a dotted key, with no limit.
  void require_shallow(std::string_view text) const {
    std::size_t line = 1;
    std::size_t dots = 0;
    for (const char each : text) {
      if (each == '\n') ++line;
      dots = each == '\n' || each == ',' ? 0 : dots + (each == '.' ? 1 : 0);
      if (dots > 200) refuse(line, "it has more than 200 dots in a row of keys");
    }
  }

  /// toml++ does not say which key it was reading, and text with no quotes is a common slip.
  static std::string quoted_key(std::string_view text, const toml::parse_error& error) {
    for (std::size_t line = 1; line < error.source().begin.line; ++line) {
      text.remove_prefix(text.find('\n') + 1);
    }
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    if (line.find('=') == std::string_view::npos) return {};
    return ", in `" + std::string(line.substr(0, 100)) +
           R"(`; a duration needs quotes, as in "12s")";
  }

  std::string name_;
  toml::table root_;
};

}  // namespace detail
}  // namespace holdfast
