// A store holds values as their own types.
// expect: must know its value's type
#include "common.hpp"

struct caching {
  static constexpr bool shares_runs = true;

#ifdef MISTAKE
  any_step operator()(context& ctx, any_next next) const { return run_policy(inner, ctx, next); }
#else
  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return run_policy(inner, ctx, next);
  }
#endif

  cache<LruStore> inner{{.ttl = 1s}, std::make_shared<LruStore>()};
};

result<int> call() {
  return pipeline<caching>().run("k", [] { return 1; });
}
