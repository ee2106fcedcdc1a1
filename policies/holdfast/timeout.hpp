// A new deadline for each attempt. Retrying after it needs an idempotent operation: the attempt
// that timed out may still have taken effect.
#pragma once

#include <holdfast/kit/policy.hpp>

namespace holdfast {

struct timeout_options {
  time_span after{};
  bool keep_late_value = false;  ///< Keep a borrowed operation's success after the deadline.
};

class timeout {
 public:
  using options = timeout_options;
  using role = roles::timeout;
  static constexpr bool sets_deadline = true;

  explicit timeout(const options& given)
      : limit_{given.after, errc::timeout, given.keep_late_value} {
    require_positive("timeout_options.after", given.after);
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return within(ctx, limit_, next);
  }

 private:
  time_limit limit_;
};

}  // namespace holdfast
