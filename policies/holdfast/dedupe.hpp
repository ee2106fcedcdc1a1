// Concurrent calls with one key share one run. That is not at-most-once: when the leader is
// stopped, a joiner runs its own operation.
#pragma once

#include <holdfast/core/shared_run.hpp>

namespace holdfast {

struct dedupe_options {
  /// Newcomers start a new run once the current one is this old.
  std::optional<time_span> inflight_ttl{};
};
BOOST_DESCRIBE_STRUCT(dedupe_options, (), (inflight_ttl))

class dedupe {
 public:
  using options = dedupe_options;
  using role = roles::dedupe;
  static constexpr bool shares_runs = true;
  static constexpr bool requires_sync_store = true;

  dedupe() : dedupe(options{}) {}
  explicit dedupe(const options& given) : options_(checked(given)) {}

  void update(const options& given) { options_.set(checked(given)); }
  options current_options() const { return options_.latest(); }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const auto limited = [this, next](context& inside) {
      const time_span age = options_.of(inside).inflight_ttl.value_or(forever);
      if (age != forever) limit_shared_run(inside, age);
      return next(inside);
    };
    if (ctx.get_own<unshared>()) co_return co_await next(ctx);
    if (leads_shared_run(ctx)) co_return co_await limited(ctx);  // The cache's run serves both.

    shared_run<value_t<Next>, roles::dedupe> run(ctx);
    auto joined = co_await run.join();
    if (joined) co_return std::move(*joined);
    co_return run.finish(co_await run.lead(limited));
  }

 private:
  static options checked(const options& given) {
    require_positive("dedupe_options.inflight_ttl", given.inflight_ttl.value_or(forever));
    return given;
  }

  live<options> options_;
};

}  // namespace holdfast
