// One value of a document of settings, and how it is read into an option of any type.
#pragma once

#include <holdfast/base/description.hpp>

namespace holdfast::detail {

class settings_document;

/// A view that keeps its document alive. Its members throw `std::invalid_argument`, with the file,
/// the line and the dotted key, if the value is not of the kind that they read.
class setting {
 public:
  using names = std::vector<std::string>;

  /// One that does not exist.
  setting() = default;

  /// The whole document.
  explicit setting(std::shared_ptr<const settings_document> document);

  bool exists() const noexcept { return exists_; }

  /// Of the whole document: itself for an empty name. A dotted name may be of a nested table.
  setting section(const std::string& name) const;

  /// A field of a table, which need not exist.
  setting operator[](std::string_view name) const;

  /// What is no table counts as an empty one.
  bool has_same_fields(const setting& other) const;

  /// Requires a table with no other fields than `known`.
  void require_options(const names& known) const;

  /// The same for a section, which may not set the policies in `fixed` either.
  void require_policies(const names& known, const names& fixed) const;

  std::vector<setting> items() const;
  std::string text() const;
  time_span duration() const;

  /// Its place in `known`.
  std::size_t choice(const names& known) const;

  /// A number or a truth value as `codec` reads it, whether or not it was in quotes.
  std::string scalar() const;

  [[noreturn]] void refuse(const std::string& why) const;

  /// Refuses the first of this table's `options` that a policy's message `why` names.
  [[noreturn]] void blame(std::string why, const names& options) const;

 private:
  std::shared_ptr<const settings_document> document_;
  const void* node_ = nullptr;  // A toml::node: its own, or else that of the table around it.
  bool exists_ = false;
  std::string path_;
};

template <described_struct Options>
setting::names field_names() {
  setting::names all;
  for_each_field<Options>([&](std::string_view name, auto) { all.emplace_back(name); });
  return all;
}

/// Leaves what `from` does not set.
template <class T>
  requires is_data<T>
void read_setting(const setting& from, T& into) {
  if (!from.exists()) return;
  if constexpr (std::is_arithmetic_v<T>) {
    using limits = std::numeric_limits<T>;
    const std::optional<T> value = codec<T>::decode(from.scalar());
    if (!value && std::same_as<T, bool>) from.refuse("must be true or false");
    if (!value && std::floating_point<T>) from.refuse("must be a number, such as 0.5");
    if (!value) {
      from.refuse("must be a whole number from " + std::to_string(limits::min()) + " to " +
                  std::to_string(limits::max()));
    }
    into = *value;
  } else if constexpr (std::same_as<T, std::string>) {
    into = from.text();
  } else if constexpr (std::same_as<T, time_span>) {
    into = from.duration();
  } else if constexpr (is_duration<T>) {
    const time_span span = from.duration();
    into = span == forever ? T::max() : std::chrono::duration_cast<T>(span);
    if (std::integral<typename T::rep> && time_span(into) != span) {
      from.refuse("must be a whole number of " + to_text(time_span(T(1))) +
                  " that its type can hold");
    }
  } else if constexpr (described_enum<T>) {
    setting::names known;
    std::vector<T> values;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto each) {
      known.emplace_back(each.name);
      values.push_back(each.value);
    });
    into = values[from.choice(known)];
  } else if constexpr (described_struct<T>) {
    from.require_options(field_names<T>());
    for_each_field<T>([&](auto name, auto field) { read_setting(from[name], into.*field); });
  } else if constexpr (requires { into.has_value(); }) {
    read_setting(from, into ? *into : into.emplace());
  } else {
    into.clear();
    for (const setting& each : from.items()) {
      typename T::value_type item{};
      read_setting(each, item);
      into.push_back(std::move(item));
    }
  }
}

}  // namespace holdfast::detail
