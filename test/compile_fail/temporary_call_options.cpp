// GCC 12 would destroy the options, and their values, twice.
// expect: GCC 12
// expect: name it first
// only: GCC 12
#include "common.hpp"

asio::awaitable<result<int>> call(pipeline<> api) {
#ifdef MISTAKE
  co_return co_await api.async_run([] { return 0; }, call_options{.within = 1s});
#else
  const call_options options{.within = 1s};
  co_return co_await api.async_run([] { return 0; }, options);
#endif
}
