// GCC 12 would destroy the options twice.
// expect: GCC 12
// expect: name it first
// only: GCC 12
#include "common.hpp"

asio::awaitable<result<int>> call(pipeline<retry<>, timeout> api, std::shared_ptr<retry_budget> b) {
  const auto op = []() -> task<int> { co_return 1; };
  api.with(retry_options{.budget = b}).async_run(op, asio::detached);
#ifdef MISTAKE
  co_return co_await api.with(retry_options{.budget = b}).async_run(op);
#else
  const auto thrifty = api.with(retry_options{.budget = b});
  co_return co_await thrifty.with(timeout_options{.after = 1s}).async_run(op);
#endif
}
