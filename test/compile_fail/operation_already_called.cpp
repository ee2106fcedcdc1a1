// An awaitable can be awaited once, so it could not be retried.
// expect: pass the function and not what it returns
#include "common.hpp"

asio::awaitable<int> fetch();

asio::awaitable<void> call(pipeline<retry<>> api) {
#ifdef MISTAKE
  const auto got = co_await api.async_run("k", fetch());
#else
  const auto got = co_await api.async_run("k", fetch);
#endif
}
