// A new deadline for each attempt. Retrying after it needs an idempotent operation: the attempt
// that timed out may still have taken effect.
#pragma once

#include <holdfast/policy.hpp>

namespace holdfast {

struct timeout_options {
  time_span after{};
  bool keep_late_value = false;  ///< Keep a borrowed operation's success after the deadline.
};
BOOST_DESCRIBE_STRUCT(timeout_options, (), (after, keep_late_value))

class timeout {
 public:
  using options = timeout_options;
  using role = roles::timeout;
  static constexpr bool sets_deadline = true;
  static constexpr bool takes_no_time = true;

  explicit timeout(const options& given) : options_(checked(given)) {}

  void update(const options& given) { options_.set(checked(given)); }
  options current_options() const { return options_.latest(); }

  void enter(passage& call) const {
    const options& given = options_.of(call.outer());
    call.make_child({given.after, errc::timeout, given.keep_late_value});
  }

 private:
  static options checked(const options& given) {
    require_positive("timeout_options.after", given.after);
    return given;
  }

  live<options> options_;
};

}  // namespace holdfast
