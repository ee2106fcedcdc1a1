// What every error category here builds on: the kinds of failure, and a life without end.
#pragma once

#include <holdfast/base/config.hpp>

#include <concepts>
#include <string>
#include <system_error>

namespace holdfast {

/// Error conditions. A category gives its codes a kind in `default_error_condition`, and then
/// `error.code() == failure_kind::transient` works.
enum class failure_kind {
  transient = 1,  ///< The upstream has failed, and another attempt may succeed.
  permanent,      ///< The upstream has failed, and would do so again.
  answer,         ///< A working upstream has said no, as with "not found".
  callers_fault,  ///< The call itself is at fault, which says nothing of the upstream.
};

}  // namespace holdfast

template <>
struct std::is_error_condition_enum<holdfast::failure_kind> : std::true_type {};

namespace holdfast {

namespace detail {

/// Never destroyed: work left behind may still fail while the process exits.
template <std::derived_from<std::error_category> Category>
HOLDFAST_ONE_COPY const std::error_category& lasting_category() noexcept {
  static const union immortal {
    Category category;
    constexpr immortal() : category() {}
    ~immortal() {}
  } instance;
  return instance.category;
}

class HOLDFAST_ONE_COPY failure_kind_category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "holdfast.failure_kind"; }

  std::string message(int kind) const override {
    switch (static_cast<failure_kind>(kind)) {
      case failure_kind::transient: return "a transient failure";
      case failure_kind::permanent: return "a permanent failure";
      case failure_kind::answer: return "an answer of a working upstream";
      case failure_kind::callers_fault: return "a fault of the caller's";
    }
    return "an unknown kind of failure";
  }
};

}  // namespace detail

inline std::error_condition make_error_condition(failure_kind kind) noexcept {
  return {static_cast<int>(kind), detail::lasting_category<detail::failure_kind_category>()};
}

}  // namespace holdfast
