// Reads TOML into described options. `path` is always the dotted key, for messages.
#pragma once

#include <holdfast/base/description.hpp>
#include <holdfast/settings/document.hpp>
#include <holdfast/settings/duration.hpp>

#include <boost/describe/enumerators.hpp>

namespace holdfast::detail {

class field_reader {
 public:
  explicit field_reader(const settings_document& of) noexcept : document_(of) {}

  /// Sets the fields that `node` has, and leaves the others.
  template <described_struct Options>
  void read(const toml::node& node, const std::string& path, Options& into) const {
    if (!node.is_table()) refuse(node, path, "must be a table of options");
    std::vector<std::string> known;
    for_each_field<Options>([&](std::string_view name, auto) { known.emplace_back(name); });
    for (const auto& [key, value] : *node.as_table()) {
      if (std::ranges::count(known, key.str()) != 0) continue;
      refuse(value, path + '.' + std::string(key.str()),
             "is no option that a file can set" + settings_document::advice(key.str(), known));
    }
    for_each_field<Options>([&](std::string_view name, auto field) {
      const toml::node* const value = node.as_table()->get(name);
      if (value != nullptr) read(*value, path + '.' + std::string(name), into.*field);
    });
  }

 private:
  [[noreturn]] void refuse(const toml::node& at, const std::string& path,
                           const std::string& why) const {
    document_.refuse(at, path + ' ' + why);
  }

  /// People put quotes round numbers and truth values too.
  template <class T>
    requires std::is_arithmetic_v<T>
  void read(const toml::node& node, const std::string& path, T& into) const {
    std::string text = node.value_exact<std::string>().value_or("");
    if (const auto truth = node.value_exact<bool>()) text = toml_value(*truth);
    if (const auto whole = node.value_exact<std::int64_t>()) text = toml_value(*whole);
    if (const auto real = node.value_exact<double>()) {
      const bool is_whole = std::abs(*real) < 0x1p53 && *real == std::trunc(*real);
      text = is_whole ? toml_value(static_cast<std::int64_t>(*real)) : toml_value(*real);
    }
    if (const std::optional<T> value = codec<T>::decode(text))
      return static_cast<void>(into = *value);
    if constexpr (std::same_as<T, bool>) {
      refuse(node, path, "must be true or false");
    } else if constexpr (std::integral<T>) {
      using limits = std::numeric_limits<T>;
      refuse(node, path,
             "must be a whole number from " + std::to_string(limits::min()) + " to " +
                 std::to_string(limits::max()));
    } else {
      refuse(node, path, "must be a number, such as 0.5");
    }
  }

  void read(const toml::node& node, const std::string& path, std::string& into) const {
    if (!node.is_string()) refuse(node, path, "must be text in quotes");
    into = node.as_string()->get();
  }

  template <class Duration>
    requires is_duration<Duration>
  void read(const toml::node& node, const std::string& path, Duration& into) const {
    std::string text = node.value_exact<std::string>().value_or("");
    if (node.is_number()) text = node.value<double>() == 0.0 ? "0" : "1";  // It lacks a unit.
    time_span span;
    try {
      span = duration_reader::read(text);
    } catch (const std::invalid_argument& error) {
      refuse(node, path, error.what());
    }
    if constexpr (std::same_as<Duration, time_span>) {
      into = span;
    } else {
      into = span == forever ? Duration::max() : std::chrono::duration_cast<Duration>(span);
      if (std::integral<typename Duration::rep> && time_span(into) != span) {
        refuse(node, path,
               "must be a whole number of " + to_text(time_span(Duration(1))) +
                   " that its type can hold");
      }
    }
  }

  template <described_enum Enum>
  void read(const toml::node& node, const std::string& path, Enum& into) const {
    const std::string text = node.value_exact<std::string>().value_or("");
    std::vector<std::string> known;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<Enum>>([&](auto each) {
      known.emplace_back(each.name);
      if (text == each.name) into = each.value;
    });
    if (std::ranges::count(known, text) != 0) return;
    refuse(node, path, "is none of its choices" + settings_document::advice(text, known));
  }

  template <class T>
  void read(const toml::node& node, const std::string& path, std::optional<T>& into) const {
    read(node, path, into ? *into : into.emplace());
  }

  template <class T>
  void read(const toml::node& node, const std::string& path, std::vector<T>& into) const {
    if (!node.is_array()) refuse(node, path, "must be a list in brackets");
    into.clear();
    for (const toml::node& each : *node.as_array()) {
      T item{};
      read(each, path + '[' + std::to_string(into.size()) + ']', item);
      into.push_back(std::move(item));
    }
  }

  const settings_document& document_;
};

}  // namespace holdfast::detail
