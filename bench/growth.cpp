// Work that must grow no faster than its size. Times are for one waiter, operation or level.
#include <holdfast/batch.hpp>
#include <holdfast/holdfast.hpp>

#include <boost/asio/post.hpp>

#include "heap.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

void growth_waiters(benchmark::State& state) {
  const auto count = static_cast<std::size_t>(state.range(0));
  std::vector<std::function<task<void>()>> ops;
  ops.reserve(count);
  for (std::size_t n = 0; n < count; ++n) ops.emplace_back([n] { return sleep_for(1s + 1ms * n); });
  while (state.KeepRunningBatch(state.range(0))) {
    testing::virtual_time clock;
    auto race = race_deadline(ops, 1ms, clock.env());
    std::size_t ended = 0;
    const auto counts = asio::bind_executor(clock.get_executor(),
                                            [&](const result<void>& got) { ended += got ? 1 : 0; });
    for (std::size_t n = 0; n < count; ++n) race.rest.async_wait(n, counts);
    clock.run();
    if (ended != count) state.SkipWithError("a wait failed");
  }
}

asio::awaitable<void> gives_way() {
  co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
}

void growth_batch_in_run(benchmark::State& state) {
  const pipeline<dedupe> api;
  const std::vector ops(static_cast<std::size_t>(state.range(0)), &gives_way);
  while (state.KeepRunningBatch(state.range(0))) {
    const result<bool> got = api.run("k", [&] { return settle_all(ops).back().ok(); });
    if (!got.value()) state.SkipWithError("an operation failed");
  }
}

using cached = pipeline<total_timeout, cache<LruStore>>;

task<int> descend(const cached& api, int left) {
  if (left == 0) co_return 0;
  const auto deeper = [&] { return descend(api, left - 1); };
  co_return *co_await api.as_task(std::to_string(left), deeper) + 1;
}

void growth_recursion(benchmark::State& state) {
  const auto depth = static_cast<int>(state.range(0));
  while (state.KeepRunningBatch(depth)) {
    const cached api{total_timeout_options{1h}, cache_options{1h}};
    if (sync_wait(descend(api, depth)) != depth) state.SkipWithError("a wrong sum");
  }
}

}  // namespace

BENCHMARK(growth_waiters)->Arg(500)->Arg(4000);
BENCHMARK(growth_batch_in_run)->Arg(10'000)->Arg(80'000)->UseRealTime();
BENCHMARK(growth_recursion)->Arg(500)->Arg(4000);
