// Says what a value weighs, for a memory store that is bounded by weight.
#pragma once

#include <holdfast/any_value.hpp>
#include <holdfast/base/require.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace holdfast {

namespace detail {

template <class Weight, class Value>
  requires std::integral<std::remove_cvref_t<Weight>>
std::type_identity<std::remove_cvref_t<Value>> weighed_by(const std::function<Weight(Value)>&);

template <class Function>
using weighed_type =
    typename decltype(detail::weighed_by(std::function(std::declval<Function>())))::type;

template <class Function>
concept weighs_one_type = std::invocable<const Function&, const weighed_type<Function>&>;

}  // namespace detail

/// Made from one function for each type of value, such as `[](const page& p) { return p.size(); }`.
/// The first whose parameter has exactly the value's type is used. A `std::string_view` also takes
/// a `std::string`, and an `any_value` takes anything.
class value_weigher {
 public:
  value_weigher() noexcept = default;

  template <class... Functions>
    requires(sizeof...(Functions) > 0 && !(std::derived_from<Functions, value_weigher> || ...))
  value_weigher(Functions... functions) {
    constexpr bool are_weighers = (detail::weighs_one_type<Functions> && ...);
    static_assert(
        are_weighers,
        "holdfast: a weigher takes one value of a named type, not auto, changes nothing, and "
        "returns an integer. Write [](const std::string& text) { return text.size(); }.");
    if constexpr (are_weighers) {
      (require_set("a weigher", std::function(functions)), ...);
      weigh_ = [functions...](any_value value) {
        std::optional<std::size_t> weight;
        static_cast<void>(((weight = try_with(functions, value)) || ...));
        return weight;
      };
    }
  }

  explicit operator bool() const noexcept { return static_cast<bool>(weigh_); }

  /// Nothing if no function takes it.
  template <std::copy_constructible Value>
  std::optional<std::size_t> operator()(const Value& value) const {
    return (*this)(any_value::of(value));
  }

  std::optional<std::size_t> operator()(any_value value) const {
    return weigh_ ? weigh_(value) : std::nullopt;
  }

 private:
  template <detail::weighs_one_type Function>
  static std::optional<std::size_t> try_with(const Function& weigh, any_value value) {
    using wanted = detail::weighed_type<Function>;
    if constexpr (std::same_as<wanted, any_value>) {
      return static_cast<std::size_t>(weigh(value));
    } else {
      if (const auto* const exact = value.as<wanted>())
        return static_cast<std::size_t>(weigh(*exact));
      if constexpr (std::same_as<wanted, std::string_view>) {
        if (const auto* const text = value.as<std::string>())
          return static_cast<std::size_t>(weigh(*text));
      }
      return std::nullopt;
    }
  }

  std::function<std::optional<std::size_t>(any_value)> weigh_;
};

}  // namespace holdfast
