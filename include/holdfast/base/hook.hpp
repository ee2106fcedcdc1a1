// The one way to call a function through which a user watches the library.
#pragma once

#include <functional>

namespace holdfast {

/// Calls a user's hook, if it is set. What that throws has nowhere to go.
template <class... Params, class... Args>
void call_hook(const std::function<void(Params...)>& hook, const Args&... args) noexcept {
  try {
    if (hook) hook(args...);
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace holdfast
