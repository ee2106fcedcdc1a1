// What a call carries for its policies, observers and operation: values that are found by type.
#pragma once

#include <holdfast/base/config.hpp>

#include <boost/any/basic_any.hpp>

#include <array>
#include <vector>

namespace holdfast {

/// Copies of any copyable values. Two of up to 48 bytes that move without throwing take no
/// allocation. Of two with one type, the later counts.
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
    put(held(std::forward<Value>(value)));
  }

  /// Adds those of `others` whose types it lacks.
  void complete_with(const call_values& others) {
    for (std::size_t at = 0; at < others.size(); ++at) {
      if (find(others[at].type()) == nullptr) put(others[at]);
    }
  }

  /// Null unless it holds exactly a `T`.
  template <class T>
  const T* get() const noexcept {
    const held* const found = find(typeid(T));
    return found != nullptr ? boost::anys::any_cast<T>(found) : nullptr;
  }

  bool empty() const noexcept { return first_[0].empty(); }

 private:
  using held = boost::anys::basic_any<48, alignof(void*)>;

  std::size_t size() const noexcept {
    return std::size_t{!first_[0].empty()} + std::size_t{!first_[1].empty()} + rest_.size();
  }

  const held& operator[](std::size_t at) const noexcept {
    return at < first_.size() ? first_[at] : rest_[at - first_.size()];
  }

  const held* find(const std::type_info& type) const noexcept {
    for (std::size_t at = 0; at < size(); ++at) {
      if ((*this)[at].type() == type) return &(*this)[at];
    }
    return nullptr;
  }

  void put(held value) {
    const held* place = find(value.type());
    if (place == nullptr && size() >= first_.size()) return rest_.push_back(std::move(value));
    const_cast<held&>(place != nullptr ? *place : first_[size()]) = std::move(value);
  }

  std::array<held, 2> first_;
  std::vector<held> rest_;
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
