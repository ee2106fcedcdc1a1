// Options belong to the handle.
// expect: a call takes no options
// expect: timeout_options
#include "common.hpp"

asio::awaitable<result<int>> call(pipeline<timeout> api) {
  const auto op = [] { return 1; };
  const timeout_options brief{.after = 1s};
#ifdef MISTAKE
  static_cast<void>(api.run(op, brief));
  static_cast<void>(any_pipeline<int>(api).run("k", op, brief));
  co_return co_await api.async_run("k", op, brief);
#else
  co_return co_await api.with(brief).async_run("k", op);
#endif
}
