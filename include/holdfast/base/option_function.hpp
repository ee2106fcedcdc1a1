// A std::function for options that must stay usable as constants, and as temporaries in co_await.
#pragma once

#include <holdfast/base/config.hpp>

#include <concepts>
#include <functional>
#include <utility>

namespace holdfast {

template <class Signature>
class option_function;

/// While it is empty it is a literal value. It also survives the GCC 12 trap, since a copy of its
/// bytes knows that it owns nothing: see awaited_temporary.hpp.
template <class Returned, class... Params>
class option_function<Returned(Params...)> {
  using function = std::function<Returned(Params...)>;

 public:
  constexpr option_function() noexcept = default;

  template <class Given>
    requires(!std::derived_from<Given, option_function> && std::convertible_to<Given, function>)
  option_function(Given given) {
    hold(std::move(given));
  }

  constexpr option_function(const option_function& other) {
    if (other) hold(*other.held_);
  }

  constexpr option_function& operator=(option_function other) noexcept {
    std::swap(held_, other.held_);
    other.owner_ = owner_ == this ? &other : nullptr;
    owner_ = held_ != nullptr ? this : nullptr;
    return *this;
  }

  constexpr ~option_function() {
    if (held_ != nullptr && owner_ == this) delete held_;
  }

  constexpr explicit operator bool() const noexcept { return held_ != nullptr; }

  /// It must not be empty.
  Returned operator()(Params... args) const { return (*held_)(std::forward<Params>(args)...); }

 private:
  void hold(function given) {
    if (!given) return;
    held_ = new function(std::move(given));
    owner_ = this;
  }

  const function* held_ = nullptr;
  const option_function* owner_ = nullptr;
};

}  // namespace holdfast
