#include "support/rig.hpp"

namespace {

task<int> ready(int value) { co_return value; }

task<void> throws() {
  co_await sleep_for(1ms);
  throw std::out_of_range("thrown");
}

asio::awaitable<int> ready_awaitable(int value) {
  if (value < 0) throw std::out_of_range("negative");
  co_return value;
}

asio::awaitable<void> hang() {
  asio::steady_timer never(co_await asio::this_coro::executor, time_point::max());
  co_await never.async_wait(asio::use_awaitable);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tasks, rig)

BOOST_AUTO_TEST_CASE(sync_wait_gives_the_value_or_rethrows) {
  BOOST_TEST(sync_wait(ready(3)) == 3);
  BOOST_CHECK_THROW(sync_wait(with_environment(clock.env(), throws())), std::out_of_range);
  BOOST_TEST(now_ms() == 1);
}

BOOST_AUTO_TEST_CASE(so_does_async_wait) {
  run([&]() -> asio::awaitable<void> {
    const int value = co_await async_wait(ready(3));
    BOOST_TEST(value == 3);
    const auto thrown = co_await async_wait(with_environment(clock.env(), throws()),
                                            asio::as_tuple(asio::use_awaitable));
    BOOST_TEST(fail(std::get<0>(thrown)).message() == "thrown");
  }());
}

BOOST_AUTO_TEST_CASE(a_task_awaits_an_awaitable) {
  const auto awaits = [](int value) -> task<int> { co_return co_await ready_awaitable(value); };
  BOOST_TEST(sync_wait(with_environment(clock.env(), awaits(4))) == 4);
  BOOST_CHECK_THROW(sync_wait(with_environment(clock.env(), awaits(-1))), std::out_of_range);
}

BOOST_AUTO_TEST_CASE(a_stop_reaches_a_sleep_and_an_awaitable) {
  const pipeline<> api{clock.env()};
  caller& sleeping = start(api, "k", taking(forever, 1));
  caller& awaiting = start(api, "k", [](const call_info&) -> task<int> {
    co_await hang();
    co_return 1;
  });
  for (caller* each : {&sleeping, &awaiting}) {
    BOOST_TEST(!each->outcome);
    cancel(*each);
    BOOST_TEST(each->outcome.value().error().message() == "cancelled");
  }
}

BOOST_AUTO_TEST_CASE(a_million_ready_awaits_do_not_overflow_the_stack) {
  const auto sum = []() -> task<int> {
    int total = 0;
    for (int n = 0; n < 1'000'000; ++n) total += co_await ready(1);
    co_return total;
  };
  BOOST_TEST(sync_wait(sum()) == 1'000'000);
}

BOOST_AUTO_TEST_CASE(nor_do_a_million_hits_in_one_task_or_one_awaitable) {
  const pipeline<total_timeout, cache<LruStore>> api{total_timeout_options{.after = 1s},
                                                     cache_options{.ttl = 1h}, clock.env()};
  const auto one = [] { return ready(1); };
  int total = 0;
  sync_wait([&]() -> task<void> {
    for (int n = 0; n < 1'000'000; ++n) total += *co_await api.as_task("k", one);
  }());
  run([&]() -> asio::awaitable<void> {
    for (int n = 0; n < 1'000'000; ++n) total += *co_await api.async_run("k", one);
  }());
  BOOST_TEST(total == 2'000'000);
}

BOOST_AUTO_TEST_CASE(nor_do_many_ready_awaitables_in_one_task) {
  int total = 0;
  run(async_wait([&]() -> task<void> {
    for (int n = 0; n < 50'000; ++n) total += co_await ready_awaitable(1);
  }()));
  BOOST_TEST(total == 50'000);
}

template <class Context, class Task>
constexpr bool shows_its_insides =
    requires(Context& ctx) { ctx.scope(); } || requires(Context& ctx) { ctx.call(); } ||
    requires(Context& ctx, Task& work) { work.start(ctx, {}); } ||
    requires(Context& ctx, Task& work) { work.context_or(ctx); };
static_assert(!shows_its_insides<context, task<int>>);

BOOST_AUTO_TEST_SUITE_END()
