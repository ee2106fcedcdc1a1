// A call that succeeds at once, through total_timeout, retry and timeout.
#include <holdfast/holdfast.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#include "by_hand.hpp"
#include "heap.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

pipeline<total_timeout, retry<>, timeout> three_policies() {
  return {total_timeout_options{.after = 12s}, timeout_options{.after = 5s}};
}

enum class place { any_thread, own_strand, one_thread };

// The loop has a reactor, as any with a socket or a timer does, and polls it between handlers.
void run_on_loop(asio::awaitable<void> body, place where = place::any_thread) {
  asio::io_context io;
  const asio::steady_timer starts_the_reactor(io);
  asio::any_io_executor executor = io.get_executor();
  if (where == place::own_strand) executor = asio::make_strand(io);
  if (where == place::one_thread) declare_single_threaded(io);
  asio::co_spawn(executor, std::move(body), asio::detached);
  io.run();
}

// GCC 12 cannot compile a range-for over benchmark::State in a coroutine, hence KeepRunning.
void call_by_hand(benchmark::State& state) {
  run_on_loop([](benchmark::State& loop) -> asio::awaitable<void> {
    const allocation_counter counted(loop);
    while (loop.KeepRunning()) {
      auto got = co_await by_hand::call([]() -> asio::awaitable<by_hand::outcome> { co_return 1; });
      benchmark::DoNotOptimize(got.value());
    }
  }(state));
}

void call_as_task(benchmark::State& state) {
  run_on_loop(async_wait([](benchmark::State& loop) -> task<void> {
    const auto api = three_policies();
    const allocation_counter counted(loop);
    while (loop.KeepRunning()) {
      auto got = co_await api.as_task([]() -> task<int> { co_return 1; });
      benchmark::DoNotOptimize(got.value());
    }
  }(state)));
}

struct own_coroutine {
  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    auto outcome = co_await next(ctx);
    benchmark::DoNotOptimize(outcome.ok());
    co_return outcome;
  }
};

struct own_functions {
  static void leave(passage&, any_result& outcome) { benchmark::DoNotOptimize(outcome.ok()); }
};

template <policy Own>
void call_through(benchmark::State& state) {
  run_on_loop(async_wait([](benchmark::State& loop) -> task<void> {
    const pipeline<total_timeout, Own, retry<>, timeout> api{total_timeout_options{.after = 12s},
                                                             timeout_options{.after = 5s}};
    const allocation_counter counted(loop);
    while (loop.KeepRunning()) {
      auto got = co_await api.as_task([]() -> task<int> { co_return 1; });
      benchmark::DoNotOptimize(got.value());
    }
  }(state)));
}

void call_blocking(benchmark::State& state) {
  const auto api = three_policies();
  int value = 1;
  const allocation_counter counted(state);
  while (state.KeepRunning()) {
    auto got =
        api.run([&](const std::stop_token& stop) { return stop.stop_requested() ? 0 : value; });
    benchmark::DoNotOptimize(got.value());
  }
}

void call_with_values(benchmark::State& state) {
  const auto api = three_policies();
  const allocation_counter counted(state);
  while (state.KeepRunning()) {
    const call_options options{.values = {1, std::string("a tenant")}};
    auto got = api.run([](const call_info& call) { return *call.get<int>(); }, options);
    benchmark::DoNotOptimize(got.value());
  }
}

asio::awaitable<int> ready() { co_return 1; }

asio::awaitable<int> waiting() {
  co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
  co_return 1;
}

using awaitable_op = asio::awaitable<int> (*)();

asio::awaitable<void> call_often(benchmark::State& loop, awaitable_op op) {
  const auto api = three_policies();
  const allocation_counter counted(loop);
  while (loop.KeepRunning()) {
    auto got = co_await api.async_run(op);
    benchmark::DoNotOptimize(got.value());
  }
}

void call_async_run(benchmark::State& state, awaitable_op op, place where) {
  run_on_loop(call_often(state, op), where);
}

// The least that gives an awaitable a cancellation slot of its own, with no trip through the loop.
void call_spawn(benchmark::State& state) {
  run_on_loop([](benchmark::State& loop) -> asio::awaitable<void> {
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    const auto body = []() -> asio::awaitable<void> {
      const int got = co_await ready();
      benchmark::DoNotOptimize(int{got});
      co_await detail::complete_in_place();
    };
    while (loop.KeepRunning()) {
      asio::cancellation_signal signal;
      asio::co_spawn(executor, body(), asio::bind_cancellation_slot(signal.slot(), asio::detached));
    }
  }(state));
}

// One key, since the two differ only in how they reach the store.
pipeline<total_timeout, cache<LruStore>, dedupe, retry<>, timeout> with_one_value() {
  decltype(with_one_value()) api{total_timeout_options{.after = 12s}, cache_options{.ttl = 1h},
                                 timeout_options{.after = 5s}};
  api.run("user:42", ready).value();
  return api;
}

void call_hit_blocking(benchmark::State& state) {
  const auto api = with_one_value();
  const allocation_counter counted(state);
  while (state.KeepRunning()) benchmark::DoNotOptimize(int{api.run("user:42", ready).value()});
}

void call_hit_async(benchmark::State& state) {
  run_on_loop([](benchmark::State& loop) -> asio::awaitable<void> {
    const auto api = with_one_value();
    const allocation_counter counted(loop);
    while (loop.KeepRunning()) {
      auto got = co_await api.async_run("user:42", ready);
      benchmark::DoNotOptimize(got.value());
    }
  }(state));
}

}  // namespace

BENCHMARK(call_by_hand);
BENCHMARK(call_as_task);
BENCHMARK(call_through<own_coroutine>)->Name("call_own_coroutine");
BENCHMARK(call_through<own_functions>)->Name("call_own_functions");
BENCHMARK(call_blocking);
BENCHMARK(call_with_values);
BENCHMARK_CAPTURE(call_async_run, ready, ready, place::any_thread);
BENCHMARK_CAPTURE(call_async_run, strand, ready, place::own_strand);
BENCHMARK_CAPTURE(call_async_run, one_thread, ready, place::one_thread);
BENCHMARK_CAPTURE(call_async_run, waiting, waiting, place::any_thread);
BENCHMARK(call_spawn);
BENCHMARK(call_hit_blocking);
BENCHMARK(call_hit_async);
