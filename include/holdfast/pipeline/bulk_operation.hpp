// The arguments of `run_many`: the keys, and an operation that takes several of them.
#pragma once

#include <holdfast/core/operation.hpp>

#include <span>

namespace holdfast {

namespace detail {
using key_span = std::span<const std::string>;
}

/// Copies of the keys in any range of text, or in braces. Throws `std::invalid_argument` for a bad
/// one.
class key_list {
 public:
  key_list(std::initializer_list<std::string_view> keys);

  template <std::ranges::input_range Range>
    requires std::convertible_to<std::ranges::range_reference_t<Range>, std::string_view>
  key_list(Range&& keys) {  // NOLINT(bugprone-forwarding-reference-overload)
    add(keys);
  }

  detail::key_span all() const noexcept;

 private:
  template <std::ranges::input_range Range>
  void add(Range& keys) {
    for (auto&& key : keys) require_key(keys_.emplace_back(std::string_view(key)));
  }

  std::vector<std::string> keys_;
};

namespace detail {

/// The lifetime rule, as for an operation on one key.
template <class Op>
concept is_owned_bulk =
    is_owned_operation<std::remove_cv_t<Op>> ||
    (has_no_captures<Op> && !coroutine<std::invoke_result_t<Op&, const key_span&>>);

template <class Op>
using held_bulk = std::conditional_t<is_owned_bulk<Op>, std::remove_cv_t<Op>, Op&>;

/// A bulk operation and its keys, which make an ordinary operation.
template <class Op>
class with_keys {
 public:
  with_keys(Op& op, std::shared_ptr<const key_span> keys) : op_(op), keys_(std::move(keys)) {}

  template <class... Extra>
    requires std::invocable<Op&, const key_span&, const Extra&...>
  auto operator()(const Extra&... extra) {
    return op_(*keys_, extra...);
  }

 private:
  held_bulk<Op> op_;
  std::shared_ptr<const key_span> keys_;
};

template <class Op>
inline constexpr bool is_owned_operation<with_keys<Op>> = is_owned_bulk<Op>;

template <class Op>
using map_of = value_of_t<with_keys<Op>>;

template <class Op>
concept bulk_operation = requires(map_of<Op>& values, const std::string& key) {
  typename map_of<Op>::mapped_type;
  values.find(key) == values.end();
};

/// `void` for what is no bulk operation. The map's values may be results, each with its own
/// failure.
template <class Op>
struct bulk_value : std::type_identity<void> {};
template <bulk_operation Op>
struct bulk_value<Op> : unwrapped<typename map_of<Op>::mapped_type> {};

template <class Op>
using results_of_t = std::vector<result<typename bulk_value<Op>::type>>;

}  // namespace detail
}  // namespace holdfast
