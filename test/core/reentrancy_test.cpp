#include "support/rig.hpp"

namespace {

struct reentrancy_rig : rig {
  const pipeline<cache<LruStore>, dedupe> api{cache_options{.ttl = 1min}, clock.env()};
  const int_task inner = taking(1ms, 2);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reentrancy, reentrancy_rig)

BOOST_AUTO_TEST_CASE(a_function_that_calls_for_its_own_key_is_refused) {
  const auto again = [&] { return api.run("k", inner); };
  BOOST_TEST(failed_with(api.run("k", again), errc::reentrant));

  caller& on_a_worker = callers.emplace_back();
  api.async_run("k", again, into(on_a_worker));
  clock.run();
  BOOST_TEST(on_a_worker.failed_with(errc::reentrant));
}

BOOST_AUTO_TEST_CASE(so_is_a_task_however_it_calls) {
  const int_task awaits = [&](const call_info&) -> task<int> {
    co_await sleep_for(1ms);
    co_return *co_await api.as_task("k", inner);
  };
  const int_task blocks = [&](const call_info&) -> task<int> {
    co_await sleep_for(1ms);
    co_return *api.run("k", inner);
  };
  const int_task through_another_key = [&](const call_info&) -> task<int> {
    co_return *co_await api.as_task("other", awaits);
  };
  for (const int_task& op : {awaits, blocks, through_another_key}) {
    BOOST_TEST(failed_with(api.run("k", op), errc::reentrant));
  }
}

BOOST_AUTO_TEST_CASE(so_is_an_awaitable) {
  const auto again = [&]() -> asio::awaitable<result<int>> {
    co_return co_await api.async_run("k", inner);
  };
  BOOST_TEST(failed_with(api.run("k", again), errc::reentrant));
}

BOOST_AUTO_TEST_CASE(a_call_that_the_operation_only_starts_joins_it) {
  caller& spawned = callers.emplace_back();
  const auto spawns = [&]() -> asio::awaitable<int> {
    asio::co_spawn(
        co_await asio::this_coro::executor, api.async_run("k", inner),
        [&](const std::exception_ptr&, result<int> got) { spawned.outcome = std::move(got); });
    co_await async_wait(with_environment(clock.env(), sleep_for(10ms)));
    co_return 1;
  };
  BOOST_TEST(*api.run("k", spawns) == 1);
  clock.run();
  BOOST_TEST(spawned.value() == 1);
  BOOST_TEST(calls == 0);
}

BOOST_AUTO_TEST_CASE(another_key_or_another_pipeline_is_not_reentrant) {
  const pipeline<cache<LruStore>, dedupe> other{cache_options{.ttl = 1min}, api.store(),
                                                clock.env()};
  const int_task nested = [&](const call_info&) -> task<int> {
    co_return *api.run("another", inner) + *other.run("k", inner);
  };
  BOOST_TEST(*api.run("k", nested) == 4);
}

BOOST_AUTO_TEST_SUITE_END()
