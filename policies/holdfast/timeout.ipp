#pragma once

#include <holdfast/timeout.hpp>
#include <holdfast/total_timeout.hpp>

namespace holdfast {

total_timeout::total_timeout(const options& given) : options_(checked(given)) {}

void total_timeout::update(const options& given) { options_.set(checked(given)); }

total_timeout_options total_timeout::current_options() const { return options_.latest(); }

void total_timeout::enter(passage& call) const {
  const options& given = options_.of(call.outer());
  call.make_child({given.after, errc::total_timeout, given.keep_late_value});
}

total_timeout_options total_timeout::checked(const options& given) {
  require_positive("total_timeout_options.after", given.after);
  return given;
}

timeout::timeout(const options& given) : options_(checked(given)) {}

void timeout::update(const options& given) { options_.set(checked(given)); }

timeout_options timeout::current_options() const { return options_.latest(); }

void timeout::enter(passage& call) const {
  const options& given = options_.of(call.outer());
  call.make_child({given.after, errc::timeout, given.keep_late_value});
}

timeout_options timeout::checked(const options& given) {
  require_positive("timeout_options.after", given.after);
  return given;
}

}  // namespace holdfast
