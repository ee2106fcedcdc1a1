#pragma once

#include <holdfast/dedupe.hpp>

namespace holdfast {

any_step dedupe::operator()(context& ctx, any_next next) const {
  const auto limited = [this, next](context& inside) {
    const time_span age = options_.of(inside).inflight_ttl.value_or(forever);
    if (age != forever) limit_shared_run(inside, age);
    return next(inside);
  };
  if (ctx.get_own<unshared>() != nullptr) co_return co_await next(ctx);
  if (leads_shared_run(ctx)) co_return co_await limited(ctx);  // The cache's run serves both.

  shared_run<boxed_value, roles::dedupe> run(ctx);
  auto joined = co_await run.join();
  if (joined) co_return std::move(*joined);
  co_return run.finish(co_await run.lead(limited));
}

dedupe::dedupe(const options& given) : options_(checked(given)) {}

void dedupe::update(const options& given) { options_.set(checked(given)); }

dedupe_options dedupe::current_options() const { return options_.latest(); }

dedupe_options dedupe::checked(const options& given) {
  require_positive("dedupe_options.inflight_ttl", given.inflight_ttl.value_or(forever));
  return given;
}

}  // namespace holdfast
