// What one document of settings says of one policy.
#pragma once

#include <holdfast/settings/fields.hpp>

namespace holdfast::detail {

class policy_entry {
 public:
  policy_entry(const settings_document& document, const std::string& section,
               const std::string& name)
      : document_(document),
        section_(document.section(section)),
        node_(section_.get(name)),
        path_(section.empty() ? name : section + '.' + name) {}

  bool exists() const noexcept { return node_ != nullptr; }

  /// For telling what a reload has changed.
  toml::table fields() const {
    return exists() && node_->is_table() ? *node_->as_table() : toml::table();
  }

  template <described_struct Options>
  Options laid_over(Options options) const {
    if (exists()) field_reader(document_).read(*node_, path_, options);
    return options;
  }

  /// Calls `use`, and gives what it throws the place of the first option that its message names.
  template <described_struct Options, std::invocable Use>
  auto locating(Use use) const {
    try {
      return use();
    } catch (const std::exception& error) {
      std::string why = error.what();
      if (why.starts_with("holdfast: ")) why.erase(0, why.find(' ') + 1);
      std::size_t first = why.size();
      std::string culprit;
      for_each_field<Options>([&](std::string_view name, auto) {
        if (const std::size_t at = place_of_word(name, why); at < first) {
          first = at;
          culprit = name;
        }
      });
      if (culprit.empty()) refuse("is refused: " + why);
      const toml::node* const field = exists() ? node_->as_table()->get(culprit) : nullptr;
      const bool leads = why.find(' ') == first + culprit.size();
      why = path_ + '.' + culprit + (leads ? why.substr(why.find(' ')) : " is refused: " + why);
      if (field != nullptr) document_.refuse(*field, why);
      document_.refuse(place(), why + "; the file does not set it");
    }
  }

  [[noreturn]] void refuse(const std::string& why) const {
    document_.refuse(place(), path_ + ' ' + why);
  }

 private:
  const toml::node& place() const noexcept { return exists() ? *node_ : section_; }

  static std::size_t place_of_word(std::string_view word, const std::string& text) {
    const auto is_in_word = [&](std::size_t at) {
      return at < text.size() &&
             (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
    };
    std::size_t at = text.find(word);
    while (at != std::string::npos && (is_in_word(at - 1) || is_in_word(at + word.size()))) {
      at = text.find(word, at + 1);
    }
    return at;
  }

  const settings_document& document_;
  const toml::table& section_;
  const toml::node* node_;
  std::string path_;
};

}  // namespace holdfast::detail
