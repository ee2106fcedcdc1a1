// GCC 12 would destroy the options, and the closure in them, twice.
// expect: GCC 12
// only: GCC 12
#include "common.hpp"

task<result<int>> call(pipeline<observe> api, std::string name) {
  const auto op = []() -> task<int> { co_return 1; };
#ifdef MISTAKE
  co_return co_await api.with(observe_options{[name](const any_event&) {}}).as_task("k", op);
#else
  const observe_options options{[name](const any_event&) {}};
  co_return co_await api.with(options).as_task("k", op);
#endif
}
