// One budget for everything inside it: attempts, delays, and waiting for a shared run.
// No attempt starts once it has run out.
#pragma once

#include <holdfast/kit/policy.hpp>

namespace holdfast {

struct total_timeout_options {
  time_span after{};
  bool keep_late_value = false;  ///< Keep a borrowed operation's success after the deadline.
};

class total_timeout {
 public:
  using options = total_timeout_options;
  using role = roles::total_timeout;
  static constexpr bool sets_deadline = true;

  explicit total_timeout(const options& given)
      : limit_{given.after, errc::total_timeout, given.keep_late_value} {
    require_positive("total_timeout_options.after", given.after);
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return within(ctx, limit_, next);
  }

  /// What is known at once needs no deadline.
  template <class Next>
  shortcut_result<Next> shortcut(std::string_view key, Next next) const {
    return next.shortcut(key);
  }

 private:
  time_limit limit_;
};

}  // namespace holdfast
