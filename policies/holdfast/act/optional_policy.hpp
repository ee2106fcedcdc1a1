// A policy that run time may leave out.
#pragma once

#include <holdfast/pipeline/checks.hpp>

namespace holdfast::detail {

/// Whether `Policy` can be compiled for a call that gives a `T`.
template <class Policy, class T>
concept can_serve = (!shares_runs<Policy> || std::copy_constructible<stored_t<T>>) &&
                    (!async_store<typename store_of<Policy>::type> || encodable<stored_t<T>>);

/// `Policy`, or nothing.
template <policy Policy>
class optional_policy {
 public:
  using options = std::optional<Policy>;
  static constexpr bool shares_runs = detail::shares_runs<Policy>;
  static constexpr bool leaves_work_behind = detail::leaves_work_behind<Policy>;

  explicit optional_policy(options chosen) : policy_(std::move(chosen)) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    if constexpr (can_serve<Policy, value_t<Next>>) {
      if (policy_) return (*policy_)(ctx, next);
    }
    return next(ctx);
  }

 private:
  options policy_;
};

template <class Policy, class Options, class... More>
std::optional<Policy> choose(const std::optional<Options>& given, const More&... more) {
  return given ? std::optional<Policy>(std::in_place, *given, more...) : std::nullopt;
}

}  // namespace holdfast::detail
