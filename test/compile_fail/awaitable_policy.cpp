// A policy is a task.
// expect: not an asio::awaitable
// expect: logging
#include "common.hpp"

struct logging {
  template <class Next>
#ifdef MISTAKE
  asio::awaitable<result<value_t<Next>>> operator()(context& ctx, Next next) const {
#else
  step<Next> operator()(context& ctx, Next next) const {
#endif
      co_return co_await next(ctx);
}
}
;

result<int> call() {
  return pipeline<logging>().run([] { return 1; });
}
