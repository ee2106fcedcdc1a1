// task_race and task_group, and the scope that both are.
#include <holdfast/policy.hpp>

#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include "core/scripted_rig.hpp"
#include "support/real.hpp"

namespace {

task<void> dropping_value(task<int> work) { co_await std::move(work); }

/// Its copy throws once it is told to. It has no move.
struct brittle {
  explicit brittle(int given, const bool& when) : value(given), breaks(&when) {}
  brittle(const brittle& other) : value(other.value), breaks(other.breaks) {
    if (*breaks) throw std::runtime_error("no copy");
  }

  int value;
  const bool* breaks;
};

/// Breaks the value on its way out.
struct breaking {
  using options = bool*;
  explicit breaking(options flag) : breaks(flag) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const std::unique_ptr<bool, void (*)(bool*)> on_exit(breaks, [](bool* flag) { *flag = true; });
    co_return co_await next(ctx);
  }

  bool* breaks;
};

/// Throws between `start` and `join`, while one task sleeps and another awaits an Asio timer.
task<int> leaves_early(std::atomic<int>& ended) {
  const auto counted = [](std::atomic<int>& count, bool on_asio) -> task<void> {
    const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> on_exit(
        &count, [](std::atomic<int>* of) { ++*of; });
    if (on_asio) co_await pause_for(1h);
    co_await sleep_for(1h);
  };
  try {
    task_group group(co_await current_context());
    for (const bool on_asio : {false, true}) group.start(counted(ended, on_asio));
    co_await sleep_for(1ms);
    throw std::runtime_error("early");
  } catch (const std::runtime_error&) {
    co_return ended.load();
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(task_scopes, scripted_rig)

BOOST_AUTO_TEST_CASE(a_race_gives_each_as_it_ends_and_nothing_at_its_limit) {
  std::string seen;
  finish(start_task([&](context& ctx) -> task<int> {
    task_race<int> race(ctx);
    for (const int ms : {30, 10, 20}) BOOST_TEST(!race.start(busy(1ms * ms, ms)));
    BOOST_TEST(race.start([]() -> task<int> { co_return 5; }()).value() == 5);
    const time_point soon = ctx.now() + 15ms;
    for (int n = 0; !race.empty(); ++n) {
      const std::optional<int> ended = co_await race.next(n < 2 ? soon : time_point::max());
      seen += std::to_string(ended.value_or(0)) + ' ';
    }
    co_return 0;
  }));
  BOOST_TEST(seen == "10 0 20 30 ");
}

BOOST_AUTO_TEST_CASE(the_others_run_on_if_a_racers_exception_is_caught) {
  const caller& done = finish(start_task([&](context& ctx) -> task<int> {
    task_race<int> race(ctx);
    race.start(throws_after(1ms));
    race.start(busy(10ms, 7));
    BOOST_CHECK_THROW(co_await race.next(), std::runtime_error);
    co_return *co_await race.next();
  }));
  BOOST_TEST(done.value() == 7);
}

BOOST_AUTO_TEST_CASE(and_are_stopped_and_joined_if_it_is_not) {
  for (const time_span thrown_at : {0ms, 10ms}) {
    for (const time_span other_takes : {10ms, 1000ms}) {
      const double began = now_ms();
      const caller& done = finish(start_task([&](context& ctx) -> task<int> {
        task_race<int> race(ctx);
        if (thrown_at != 0ms) race.start(throws_after(thrown_at));
        race.start(busy(other_takes));
        if (thrown_at == 0ms) race.start(throws_after(0ms));
        co_return *co_await race.next();
      }));
      BOOST_TEST(done.outcome->error().message() == "thrown");
      BOOST_TEST((running == 0 && done.ended_at_ms == began + in_ms(thrown_at)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_step_is_stopped_without_stopping_the_context_that_it_was_given) {
  const auto policy = [](context& ctx, int_next next) -> task<result<int>> {
    context other = ctx.child();
    {
      task_race<result<int>> race(ctx);
      race.start(next(ctx));
      race.start(next(other));
    }
    co_return int{ctx.stop_requested() || other.stop_requested()};
  };
  const int_task op = [&](const call_info&) { return busy(1h); };
  const caller& done = finish(start(with_policy(policy), "k", op));
  BOOST_TEST((done.value() == 0 && done.outcome->attempts() == 2 && running == 0 && now_ms() == 0));
}

BOOST_AUTO_TEST_CASE(a_group_waits_for_all_and_rethrows_the_exception_of_the_first_started) {
  const caller& done = finish(start_task([&](context& ctx) -> task<int> {
    task_group group(ctx);
    group.start(dropping_value(busy(30ms)));
    group.start(dropping_value(throws_after(20ms, "first")));
    group.start(dropping_value(throws_after(0ms, "second")));
    co_await group.join();
    co_return 0;
  }));
  BOOST_TEST((done.outcome->error().message() == "first" && done.ended_at_ms == 30));
}

BOOST_AUTO_TEST_CASE(a_group_joins_even_when_it_is_stopped) {
  caller& done = start_task([&](context& ctx) -> task<int> {
    task_group group(ctx);
    group.start(dropping_value(shielded(busy(30ms))));
    co_await group.join();
    co_return running;
  });
  cancel(done);
  BOOST_TEST(finish(done).ended_at_ms == 30);
}

BOOST_AUTO_TEST_CASE(an_exception_before_the_join_ends_the_tasks_on_any_host) {
  std::atomic<int> ended = 0;
  BOOST_TEST(sync_wait(leaves_early(ended)) == 2);
  for (const std::size_t threads : {1U, 3U}) {
    asio::thread_pool pool(threads);
    for (const auto& executor : {asio::any_io_executor(pool.get_executor()),
                                 asio::any_io_executor(asio::make_strand(pool))}) {
      ended = 0;
      BOOST_TEST(
          asio::co_spawn(executor, async_wait(leaves_early(ended)), asio::use_future).get() == 2);
    }
    pool.join();
  }
}

BOOST_AUTO_TEST_CASE(supervise_joins_them_without_holding_the_loop) {
  const caller& done = start_task([&](context& ctx) -> task<int> {
    task_group group(ctx);
    const auto body = [&]() -> task<int> {
      group.start(dropping_value(busy(1h)));
      group.start(dropping_value(shielded(busy(30ms))));
      co_return co_await throws_after(10ms);
    };
    co_return co_await group.supervise(body());
  });
  clock.advance(20ms);
  BOOST_TEST((!done.outcome && running == 1 && now_ms() == 20));
  BOOST_TEST((finish(done).outcome->error().message() == "thrown" && running == 0));
}

BOOST_AUTO_TEST_CASE(a_hedge_joins_its_loser_if_the_winner_cannot_be_copied) {
  bool breaks = false;
  const pipeline<hedge, breaking> api{hedge_options{10ms}, &breaks, clock.env()};
  const result<brittle> outcome = api.run([&](const call_info& info) -> task<brittle> {
    co_return brittle(co_await shielded(busy(info.attempt() == 1 ? 50ms : 5ms)), breaks);
  });
  BOOST_TEST((outcome.error().message() == "no copy" && running == 0 && now_ms() == 50));
}

BOOST_AUTO_TEST_CASE(the_context_may_be_destroyed_under_a_scope_at_every_step) {
  for (int steps = 0; steps < 8; ++steps) {
    {
      asio::io_context io;
      const auto body = [&]() -> task<void> {
        task_group group(co_await current_context());
        for (int n = 0; n < 3; ++n) group.start(dropping_value(busy(n == 0 ? 0h : 1h)));
        co_await group.join();
      };
      async_wait(body(), asio::bind_executor(asio::make_strand(io), asio::detached));
      for (int step = 0; step < steps; ++step) io.poll_one();
    }
    BOOST_TEST(running == 0);
  }
}

BOOST_AUTO_TEST_CASE(of_many_scopes_that_end_early_on_one_loop_none_runs_anothers_handler) {
  asio::io_context io(1);
  int leaving = 0;
  int most_at_once = 0;
  const auto body = [&]() -> task<void> {
    {
      task_group group(co_await current_context());
      group.start(sleep_for(1h));
      group.start([]() -> task<void> { co_await pause_for(1h); }());
      co_await sleep_for(1ms);
      most_at_once = std::max(most_at_once, ++leaving);
    }
    --leaving;
    ++calls;
  };
  for (int n = 0; n < 200; ++n) async_wait(body(), asio::bind_executor(io, asio::detached));
  io.run();
  BOOST_TEST((most_at_once == 1 && calls == 200));
}

BOOST_AUTO_TEST_CASE(a_task_that_waits_on_the_loops_own_io_object_is_still_joined) {
  asio::io_context io(1);
  asio::steady_timer timer(io, 1h);
  const auto waits = [&]() -> task<void> {
    ++running;
    co_await timer.async_wait(asio::as_tuple(asio::use_awaitable));
    --running;
  };
  const auto body = [&]() -> task<int> {
    {
      task_group group(co_await current_context());
      group.start(waits());
      co_await sleep_for(1ms);
    }
    co_return running;
  };
  auto left = asio::co_spawn(io, async_wait(body()), asio::use_future);
  io.run();
  BOOST_TEST(left.get() == 0);
}

BOOST_AUTO_TEST_SUITE_END()
