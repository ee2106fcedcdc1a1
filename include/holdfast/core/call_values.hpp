// What a call carries for its policies, observers and operation: values that are found by type.
#pragma once

#include <holdfast/core/boxed_value.hpp>

#include <array>
#include <vector>

namespace holdfast {

/// Copies of any copyable values. Two take only recycled memory. Of two with one type, the later
/// counts.
class call_values {
 public:
  call_values() = default;

  template <class... Values>
    requires(sizeof...(Values) > 0 && !(std::same_as<std::decay_t<Values>, call_values> || ...) &&
             (std::copy_constructible<std::decay_t<Values>> && ...))
  call_values(Values&&... values) {  // NOLINT(bugprone-forwarding-reference-overload)
    (add(std::forward<Values>(values)), ...);
  }

  template <class Value>
    requires std::copy_constructible<std::decay_t<Value>>
  void add(Value&& value) {
    put(boxed_value::of<std::decay_t<Value>>(std::forward<Value>(value)));
  }

  /// Adds those of `others` whose types it lacks.
  void complete_with(const call_values& others);

  /// Null unless it holds exactly a `T`.
  template <class T>
  const T* get() const noexcept {
    return empty() ? nullptr : static_cast<const T*>(find(typeid(T)));
  }

  bool empty() const noexcept { return !first_[0]; }

 private:
  const boxed_value* box_of(const std::type_info& type) const noexcept;
  const void* find(const std::type_info& type) const noexcept;
  void put(boxed_value value);

  std::array<boxed_value, 2> first_;
  std::vector<boxed_value> rest_;
};

/// A value that the calls which an operation makes do not inherit, such as a credential. Its type
/// declares `static constexpr bool is_inherited = false`.
template <class T>
concept uninherited_value = !T::is_inherited;

namespace detail {

/// Some of a call's values, which hide those further out.
struct value_link {
  const call_values* values;  ///< Null where a nested call begins.
  const value_link* outer;
};

template <class T>
const T* find_value(const value_link* link) noexcept {
  for (; link != nullptr; link = link->outer) {
    if (link->values == nullptr) {
      if constexpr (uninherited_value<T>) break;
    } else if (const T* const found = link->values->get<T>()) {
      return found;
    }
  }
  return nullptr;
}

}  // namespace detail
}  // namespace holdfast
