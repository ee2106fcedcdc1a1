// task_condition, task_line, triage_line and permit_pool.
#include "core/scripted_rig.hpp"

namespace {

struct waiting_rig : scripted_rig {
  /// Waits in `line`, and gives what it is served, or 0.
  template <class Line>
  caller& line_up(Line& line, time_span total = forever, time_point until = time_point::max()) {
    const auto body = [this, &line, until](context& ctx) -> task<int> {
      int item = 0;
      {
        typename Line::place place(line, mutex, ctx, item);
        {
          const std::lock_guard lock(mutex);
          place.join();
        }
        co_await place.wait(until);
      }
      co_return item;
    };
    return start_task(body, total);
  }

  template <class Line>
  void serve(Line& line, int item) {
    {
      const std::lock_guard lock(mutex);
      line.serve() = item;
    }
    clock.advance(0ms);
  }

  /// Holds a permit for 10 ms.
  caller& use(permit_pool& pool) {
    return start_task([this, &pool](context&) -> task<int> {
      const result<permit_pool::permit> permit = co_await pool.acquire();
      permit.value();
      co_return co_await busy(10ms);
    });
  }

  std::mutex mutex;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(waiting, waiting_rig)

BOOST_AUTO_TEST_CASE(a_condition_wakes_those_that_it_is_met_for) {
  task_condition changed;
  int level = 0;
  const auto wait_for = [&](int wanted, time_point until = time_point::max()) -> caller& {
    return start_task([&, wanted, until](context&) -> task<int> {
      co_return co_await changed.wait([&] { return level >= wanted; }, until);
    });
  };
  BOOST_TEST(wait_for(0).value() == 1);
  const caller& low = wait_for(1);
  caller& high = wait_for(2);
  const caller& limited = wait_for(2, clock.now() + 30ms);
  {
    const std::lock_guard lock(changed);
    level = 1;
    changed.notify_all();
  }
  clock.run();
  BOOST_TEST((low.value() == 1 && !high.outcome));
  BOOST_TEST((limited.value() == 0 && limited.ended_at_ms == 30));
  cancel(high);
  BOOST_TEST(high.failed_with(errc::cancelled));
}

BOOST_AUTO_TEST_CASE(a_line_serves_in_order_those_who_have_not_left) {
  task_line<int> line;
  for (int n = 0; n < 3; ++n) line_up(line);
  const caller& limited = line_up(line, forever, clock.now() + 5ms);
  cancel(callers[1]);
  clock.run();
  BOOST_TEST((limited.value() == 0 && line.size() == 2U));
  for (const int item : {1, 2}) serve(line, item);
  BOOST_TEST((callers[0].value() == 1 && callers[2].value() == 2 && line.empty()));
}

BOOST_AUTO_TEST_CASE(a_triage_line_goes_by_the_time_left_from_the_third_waste_until_it_catches_up) {
  triage_line<int> line;
  for (const time_span total : {1s, 2s, 5s, 3s, 4s}) line_up(line, total);
  for (int n = 0; n < 2; ++n) line.record(true);
  serve(line, 1);
  line.record(true);
  for (const int item : {2, 3}) serve(line, item);
  line.has_caught_up();
  for (const int item : {4, 5}) serve(line, item);
  const std::array items{1, 4, 2, 5, 3};
  for (std::size_t n = 0; n < items.size(); ++n) BOOST_TEST(callers[n].value() == items.at(n));
}

BOOST_AUTO_TEST_CASE(a_pool_lends_so_many_permits_and_lets_so_many_wait) {
  permit_pool pool(2, 2);
  for (int n = 0; n < 5; ++n) use(pool);
  BOOST_TEST((pool.available() == 0U && pool.waiting() == 2U && !pool.try_acquire()));
  BOOST_TEST(callers[4].failed_with(errc::bulkhead_full));
  cancel(callers[2]);
  clock.run();
  BOOST_TEST((callers[2].failed_with(errc::cancelled) && callers[3].ended_at_ms == 20));
  BOOST_TEST((pool.available() == 2U && pool.waiting() == 0U));
}

BOOST_AUTO_TEST_CASE(a_permit_may_go_back_on_another_thread) {
  permit_pool pool(1);
  permit_pool::permit held = pool.try_acquire();
  const caller& waiter = use(pool);
  std::jthread([&] { held.reset(); }).join();
  BOOST_TEST(finish(waiter).outcome->ok());
}

BOOST_AUTO_TEST_CASE(two_pools_that_are_taken_in_opposite_orders_do_not_wait_for_ever) {
  permit_pool left(1);
  permit_pool right(1);
  const auto take_both = [&](permit_pool& first, permit_pool& second) -> caller& {
    return start_task([&](context& ctx) -> task<int> {
      permit_pool::permit held = first.try_acquire();
      const auto then = [&](context&) -> task<int> {
        co_await sleep_for(1ms);
        (co_await second.acquire()).value();
        co_return 1;
      };
      co_return co_await permit_pool::holding(held, ctx, then);
    });
  };
  const caller& one = take_both(left, right);
  const caller& other = finish(take_both(right, left));
  BOOST_TEST((one.value() == 1 && other.failed_with(errc::bulkhead_full)));
}

BOOST_AUTO_TEST_SUITE_END()
