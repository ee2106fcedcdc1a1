#pragma once

#include <holdfast/timeout.hpp>
#include <holdfast/total_timeout.hpp>

namespace holdfast {

namespace detail {

template <class Options>
HOLDFAST_HOT inline time_span limit_for(const context& ctx, const Options& given,
                                        time_span time_needed::* part) noexcept {
  const time_needed* const needed = ctx.get_own<time_needed>();
  const bool gives_way = needed != nullptr && given.as_default.holds_for(given.after);
  return gives_way ? std::max(given.after, needed->*part) : given.after;
}

}  // namespace detail

total_timeout::total_timeout(const options& given) : options_(checked(given)) {}

void total_timeout::update(const options& given) { options_.set(checked(given)); }

total_timeout_options total_timeout::current_options() const { return options_.latest(); }

void total_timeout::enter(passage& call) const {
  const options& given = options_.of(call.outer());
  const time_span after = detail::limit_for(call.outer(), given, &time_needed::in_all);
  call.make_child({after, errc::total_timeout, given.keep_late_value});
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
  const time_span after = detail::limit_for(call.outer(), given, &time_needed::for_attempt);
  call.make_child({after, errc::timeout, given.keep_late_value});
}

timeout_options timeout::checked(const options& given) {
  require_positive("timeout_options.after", given.after);
  return given;
}

}  // namespace holdfast
