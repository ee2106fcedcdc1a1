// Operations that call through a pipeline themselves.
#include "steady_rig.hpp"

namespace {

struct nesting_rig : steady_rig {
  /// After `pause`, it calls for `key`: through Asio or as a task.
  template <class Pipeline>
  int_task needing(const Pipeline& api, const char* key, const int_task& op, bool through_asio,
                   time_span pause = 10ms) {
    return [=](const call_info&) -> task<int> {
      co_await sleep_for(pause);
      if (through_asio) co_return *co_await api.async_run(key, op);
      co_return *co_await api.as_task(key, op);
    };
  }

  std::ptrdiff_t count_of(errc code) const {
    return std::ranges::count_if(callers,
                                 [&](const caller& each) { return each.failed_with(code); });
  }

  const pipeline<timeout> outer{timeout_options{50ms}, clock.env()};
  const pipeline<circuit_breaker> inner{circuit_breaker_options{.min_calls = 1}, clock.env()};
  time_span seen;
  const int_task hangs = [this](const call_info& info) {
    seen = info.remaining();
    return attempt_taking(forever, 1);
  };
  const pipeline<cache<LruStore>> cached{cache_options{1h}, clock.env()};
  const int_task leaf = taking(10ms, 1);
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(nesting, nesting_rig)

BOOST_AUTO_TEST_CASE(an_inner_call_sees_the_outer_deadline_however_it_is_made) {
  const auto check = [&](const auto& op) {
    seen = {};
    caller& started = callers.emplace_back();
    outer.async_run(op, into(started));
    clock.run();
    BOOST_TEST(started.failed_with(errc::timeout));
    BOOST_TEST(in_ms(seen) == 50);
    BOOST_TEST(failed_with(call(inner, never_called), errc::circuit_open));
    inner.get<circuit_breaker>().reset();
  };
  const auto as_task = [&] { return inner.as_task(hangs); };
  const auto awaitable = [&]() -> asio::awaitable<result<int>> {
    co_return co_await inner.async_run(hangs);
  };
  const pipeline<> between{clock.env()};
  check(as_task);
  check(awaitable);
  check([&]() -> asio::awaitable<result<int>> { co_return co_await between.async_run(awaitable); });
  check(owned([](const nesting_rig* self) { return self->inner.as_task(self->hangs); }, this));
}

BOOST_AUTO_TEST_CASE(a_blocking_call_sees_it_if_it_is_given_the_stop_token) {
  const int_task looks = [&](const call_info& info) -> task<int> {
    co_return info.remaining() == forever ? -1 : int(in_ms(info.remaining()));
  };
  BOOST_TEST(*outer.run([&](const std::stop_token& stop) { return inner.run(looks, stop); }) == 50);
  BOOST_TEST(*outer.run([&](const std::stop_token&) { return inner.run(looks); }) == -1);

  const int_task slow = taking(1s, 1);
  inner.get<circuit_breaker>().reset();
  BOOST_TEST(!outer.run([&](const std::stop_token& stop) { return inner.run(slow, stop); }));
  BOOST_TEST(inner.get<circuit_breaker>().state() == circuit_state::open);
}

BOOST_AUTO_TEST_CASE(the_outer_callers_stop_is_still_a_cancellation) {
  cancel(start(outer, "k",
               [&](const call_info&) -> task<int> { co_return *co_await inner.async_run(hangs); }));
  BOOST_TEST(callers.back().failed_with(errc::cancelled));
  BOOST_TEST(inner.get<circuit_breaker>().state() == circuit_state::closed);
}

BOOST_AUTO_TEST_CASE(a_call_that_is_only_started_or_that_cleans_up_has_no_outer_deadline) {
  const int_task slow = taking(1s, 7);
  int total = 0;
  const auto op = [&]() -> asio::awaitable<void> {
    asio::co_spawn(co_await asio::this_coro::executor, inner.async_run(slow),
                   [&](const std::exception_ptr&, const result<int>& got) { total += *got; });
    co_await asio::this_coro::throw_if_cancelled(false);
    BOOST_TEST(!co_await cached.async_run("k", hangs));
    total += *co_await inner.async_run(slow);
  };
  BOOST_TEST(failed_with(outer.run([&] { return op(); }), errc::timeout));
  clock.run();
  BOOST_TEST(total == 14);
}

BOOST_AUTO_TEST_CASE(keys_that_need_each_other_do_not_wait_for_ever) {
  const pipeline<dedupe> other{clock.env()};
  for (const bool through_asio : {false, true}) {
    callers.clear();
    start(cached, "a", needing(cached, "b", never_called, through_asio));
    start(cached, "b", needing(other, "c", never_called, through_asio));
    start(other, "c", needing(cached, "a", never_called, through_asio));
    start(cached, "a", never_called);
    clock.run();
    BOOST_TEST(count_of(errc::reentrant) == 4);
    BOOST_TEST(call(cached, leaf, "a").ok());
    cached.clear();
  }
}

BOOST_AUTO_TEST_CASE(keys_that_need_the_same_one_are_no_cycle) {
  start(cached, "a", needing(cached, "c", never_called, false));
  start(cached, "b", needing(cached, "a", never_called, true));
  start(cached, "c", needing(cached, "d", leaf, false, 50ms));
  start(cached, "e", needing(cached, "c", never_called, true));
  clock.run();
  BOOST_TEST(successes(0s, 1h) == 4);
}

BOOST_AUTO_TEST_CASE(nor_does_a_hand_over_close_one) {
  caller& old_leader = start(cached, "a", taking(1h, 1));
  start(cached, "b", needing(cached, "a", never_called, false));
  clock.advance(20ms);
  cached.invalidate("a");
  start(cached, "a", needing(cached, "b", never_called, false));
  clock.advance(20ms);
  cancel(old_leader);
  BOOST_TEST(count_of(errc::reentrant) == 2);
}

BOOST_AUTO_TEST_CASE(holders_that_all_call_through_their_bulkhead_again_end) {
  const pipeline<bulkhead> api{bulkhead_options{5, 100}, clock.env()};
  for (const bool through_asio : {false, true}) {
    for (const int holders : {4, 5}) {
      callers.clear();
      for (int n = 0; n < holders; ++n) start(api, "k", needing(api, "k", leaf, through_asio));
      clock.run();
      BOOST_TEST(successes(0s, 1h) == 4);
      BOOST_TEST(count_of(errc::bulkhead_full) == holders - 4);
      BOOST_TEST(api.get<bulkhead>().available() == 5U);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_nested_call_waits_for_a_holder_that_will_end_and_then_goes_first) {
  const pipeline<bulkhead> api{bulkhead_options{2, 2}, clock.env()};
  start(api, "k", taking(100ms, 1));
  const caller& nests = start(api, "k", needing(api, "k", leaf, false));
  for (int n = 0; n < 2; ++n) start(api, "k", leaf);
  clock.run();
  BOOST_TEST((successes(0s, 1h) == 4 && nests.ended_at_ms == 110));
}

BOOST_AUTO_TEST_CASE(a_cycle_through_a_run_and_a_permit_is_broken_too) {
  const pipeline<dedupe, bulkhead> api{bulkhead_options{1, 10}, clock.env()};
  const caller& holder = start(api, "a", needing(api, "b", never_called, false));
  const caller& queued = start(api, "b", leaf);
  clock.run();
  BOOST_TEST((holder.failed_with(errc::reentrant) && queued.value() == 1));
}

BOOST_AUTO_TEST_CASE(a_stop_or_a_deadline_reaches_the_bottom_of_a_deep_recursion) {
  const pipeline<total_timeout, cache<LruStore>> api{total_timeout_options{1h}, cache_options{1h},
                                                     clock.env()};
  constexpr int depth = 300;
  std::vector<std::error_code> codes;
  std::function<task<int>(int)> descend = [&](int left) -> task<int> {
    co_await sleep_for(left == 0 ? 1min : 0min);
    if (left == 0) co_return 0;
    const int_task deeper = [&, left](const call_info&) { return descend(left - 1); };
    const result<int> below = co_await api.as_task(std::to_string(left), deeper);
    if (!below) codes.push_back(below.error().code());
    co_return *below + 1;
  };
  const int_task top = [&](const call_info&) { return descend(depth); };
  BOOST_TEST(failed_with(call(outer, top), errc::timeout));
  BOOST_TEST(std::ranges::count(codes, errc::timeout) == depth);
  cancel(start(outer, "k", top));
  BOOST_TEST(std::ranges::count(codes, errc::cancelled) == depth);
  BOOST_TEST(call(api, top).value() == depth);
}

BOOST_AUTO_TEST_SUITE_END()
