// A pipeline has a table of runs only if one of its policies asks for it.
// expect: shares_runs = true
#include "common.hpp"

struct once {
#ifndef MISTAKE
  static constexpr bool shares_runs = true;
#endif

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    shared_run<value_t<Next>, once> run(ctx);
    auto joined = co_await run.join();
    if (joined) co_return *joined;
    co_return run.finish(co_await run.lead(next));
  }
};

result<int> call() {
  return pipeline<once>().run("k", [] { return 1; });
}
