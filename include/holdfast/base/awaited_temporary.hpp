// The GCC 12 trap, for entries that cannot tell whether they are inside a co_await expression.
//
// There GCC 12 builds each member of a temporary aggregate by itself, copies their bytes into the
// aggregate, and destroys both. Such an entry marks what it returns, so that the awaited call can
// refuse it. A constructor returns nothing that could be marked, so it empties one of the two.
#pragma once

#include <holdfast/base/config.hpp>

#include <memory>
#include <type_traits>

namespace holdfast::detail {

/// `Argument` is as a forwarding reference deduces it.
template <class Argument>
concept risky_aggregate =
    destroys_awaited_temporaries_twice && std::is_class_v<Argument> &&
    std::is_aggregate_v<Argument> && !std::is_trivially_destructible_v<Argument> &&
    std::is_copy_constructible_v<Argument>;

/// The mark is `const`, which is gone once the value has a name.
template <class Made, class... Arguments>
using made_from = std::conditional_t<(risky_aggregate<Arguments> || ...), const Made, Made>;

/// The last member of options that own something. It knows if its bytes have been copied.
class twin_witness {
 public:
  twin_witness() noexcept : built_at_(this) {}
  twin_witness(const twin_witness&) noexcept : built_at_(this) {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  twin_witness& operator=(const twin_witness&) noexcept { return *this; }
  ~twin_witness() {}  // Not trivial, or this member would be built in place.

  bool has_twin() const noexcept { return built_at_ != this; }

 private:
  const twin_witness* built_at_;
};

/// While it lives `argument` may be read. Then, if that has a twin, the twin alone owns anything.
template <class Argument>
struct single_owner {
  single_owner(const Argument& given) noexcept : argument(given) {}
  ~single_owner() {
    if constexpr (destroys_awaited_temporaries_twice && requires { argument.witness.has_twin(); }) {
      if (argument.witness.has_twin()) std::construct_at(const_cast<Argument*>(&argument));
    }
  }

  const Argument& argument;
};

}  // namespace holdfast::detail
