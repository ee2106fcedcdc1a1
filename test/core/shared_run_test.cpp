#include <boost/mpl/list.hpp>

#include "support/rig.hpp"

namespace {

using cache_only = pipeline<cache<LruStore>, steady_retry>;
using dedupe_only = pipeline<dedupe, steady_retry>;
using both = pipeline<cache<LruStore>, dedupe, steady_retry>;

// Every shape that shares runs, behind one type.
struct sharing {
  std::function<caller&(std::string_view key, const int_task& op)> start;
  std::function<void(std::string_view key)> invalidate;
  std::function<void()> clear;
};

struct sharing_rig : rig {
  template <class Pipeline>
  sharing erased(const Pipeline& api) {
    return {[this, api](std::string_view key, const int_task& op) -> caller& {
              return start(api, key, op);
            },
            [api](std::string_view key) { api.invalidate(key); }, [api] { api.clear(); }};
  }

  sharing make(std::type_identity<cache_only>) {
    return erased(cache_only{ttl, twice, clock.env()});
  }
  sharing make(std::type_identity<dedupe_only>) { return erased(dedupe_only{twice, clock.env()}); }
  sharing make(std::type_identity<both>) { return erased(both{ttl, twice, clock.env()}); }

  /// Takes 100 ms, or 50 ms more from when it is stopped; then it gives a dummy.
  static int_task slow_to_stop() {
    return [](const call_info&) -> task<int> {
      const bool slept = co_await try_sleep_for(100ms);
      if (!slept) co_await shielded(sleep_for(50ms));
      co_return -1;
    };
  }

  cache_options ttl{.ttl = 1min};
  retry_options twice{.attempts = 2, .delay = 10ms};
};

using shapes = boost::mpl::list<std::type_identity<cache_only>, std::type_identity<dedupe_only>,
                                std::type_identity<both>>;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(shared_runs, sharing_rig)

BOOST_AUTO_TEST_CASE_TEMPLATE(concurrent_calls_share_one_run_and_its_attempts, Shape, shapes) {
  const sharing api = make(Shape());
  const int_task fails = failing(5ms);
  const int_task works = taking(5ms, 7);
  for (int n = 0; n < 10; ++n) {
    api.start("k", [&](const call_info& info) {
      return info.attempt() == 1 ? fails(info) : works(info);
    });
  }
  clock.run();
  BOOST_TEST(calls == 2);
  for (const caller& each : callers) {
    BOOST_TEST(each.value() == 7);
    BOOST_TEST(each.outcome->attempts() == 2);
    BOOST_TEST(each.outcome->source() == source::fresh);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(all_get_the_error_and_the_next_call_runs_anew, Shape, shapes) {
  const sharing api = make(Shape());
  for (int n = 0; n < 10; ++n) api.start("k", failing(5ms));
  clock.run();
  for (const caller& each : callers) BOOST_TEST(each.outcome->error().message() == "failure 2");

  const caller& next = api.start("k", taking(5ms, 1));
  clock.run();
  BOOST_TEST(next.value() == 1);
  BOOST_TEST(calls == 3);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_stopped_joiner_leaves_alone_and_at_once, Shape, shapes) {
  const sharing api = make(Shape());
  const caller& a = api.start("k", taking(100ms, 1));
  caller& b = api.start("k", never_called);
  const caller& c = api.start("k", never_called);
  cancel(b);
  clock.run();
  BOOST_TEST(b.failed_with(errc::cancelled));
  BOOST_TEST(b.ended_at_ms == 0);
  BOOST_TEST(a.value() + c.value() == 2);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_joiner_takes_over_at_once_from_a_stopped_leader, Shape, shapes) {
  const sharing api = make(Shape());
  caller& a = api.start("k", slow_to_stop());
  const caller& b = api.start("k", taking(20ms, 2));
  const caller& c = api.start("k", never_called);
  clock.advance(10ms);
  cancel(a);
  clock.run();
  BOOST_TEST(a.failed_with(errc::cancelled));
  BOOST_TEST(a.ended_at_ms == 60);
  BOOST_TEST(b.value() == 2);
  BOOST_TEST(c.value() == 2);
  BOOST_TEST(c.ended_at_ms == 30);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(nobody_joins_a_stopped_run, Shape, shapes) {
  const sharing api = make(Shape());
  caller& a = api.start("k", slow_to_stop());
  caller& b = api.start("k", never_called);
  cancel(b);
  cancel(a);
  clock.advance(10ms);
  const caller& d = api.start("k", taking(100ms, 4));
  clock.advance(60ms);
  const caller& after_the_dummy = api.start("k", never_called);
  clock.run();
  BOOST_TEST(d.value() == 4);
  BOOST_TEST(after_the_dummy.value() == 4);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(invalidate_and_clear_detach_a_run_in_flight, Shape, shapes) {
  const sharing api = make(Shape());
  for (const std::string& key : std::vector<std::string>{"invalidated", "cleared"}) {
    const caller& old_leader = api.start(key, taking(100ms, 1));
    const caller& old_joiner = api.start(key, never_called);
    key == "cleared" ? api.clear() : api.invalidate(key);
    const caller& newcomer = api.start(key, taking(200ms, 2));
    clock.advance(150ms);
    const caller& after_the_old_run = api.start(key, never_called);
    clock.run();
    BOOST_TEST(old_leader.value() + old_joiner.value() == 2);
    BOOST_TEST(newcomer.value() == 2);
    BOOST_TEST(after_the_old_run.value() == 2);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_joiners_of_a_stopped_detached_run_join_the_newer_one, Shape,
                              shapes) {
  const sharing api = make(Shape());
  caller& old_leader = api.start("k", taking(100ms, 1));
  const caller& orphan = api.start("k", never_called);
  api.invalidate("k");
  api.start("k", taking(100ms, 2));
  cancel(old_leader);
  clock.run();
  BOOST_TEST(orphan.value() == 2);
}

BOOST_AUTO_TEST_CASE(no_joiner_fails_with_the_leaders_deadline) {
  const five_policies api = five(100ms);
  const caller& leader = start(api, "k", taking(1h, 1));
  clock.advance(60ms);
  const caller& joiner = start(api, "k", taking(30ms, 2));
  clock.run();
  BOOST_TEST(leader.failed_with(errc::total_timeout));
  BOOST_TEST(joiner.value() == 2);
  BOOST_TEST(joiner.ended_at_ms == 130);
}

BOOST_AUTO_TEST_CASE(the_end_of_an_outlived_run_does_not_end_its_successor) {
  const dedupe_options limit{.inflight_ttl = 50ms};
  const sharing alone = erased(dedupe_only{limit, clock.env()});
  const caller& first = alone.start("k", taking(100ms, 1));
  clock.advance(60ms);
  const caller& second = alone.start("k", taking(100ms, 2));
  clock.advance(45ms);
  const caller& third = alone.start("k", never_called);
  clock.run();
  BOOST_TEST(first.value() == 1);
  BOOST_TEST(second.value() == 2);
  BOOST_TEST(third.value() == 2);
}

BOOST_AUTO_TEST_CASE(inflight_ttl_holds_under_a_cache_and_the_older_value_loses) {
  const both api{ttl, dedupe_options{.inflight_ttl = 50ms}, clock.env()};
  const caller& first = start(api, "k", taking(100ms, 1));
  clock.advance(60ms);
  const caller& second = start(api, "k", taking(10ms, 2));
  clock.run();
  BOOST_TEST(first.value() == 1);
  BOOST_TEST(second.value() == 2);
  BOOST_TEST(api.store()->get<int>("k").value() == 2);
}

BOOST_AUTO_TEST_CASE(eviction_does_not_end_a_run) {
  const both api{ttl, std::make_shared<LruStore>(LruStore::options{.max_size = 1}), clock.env()};
  start(api, "slow", taking(100ms, 1));
  for (int n = 0; n < 20; ++n) start(api, "churn" + std::to_string(n), taking(0ms, n));
  const caller& joiner = start(api, "slow", never_called);
  clock.run();
  BOOST_TEST(joiner.value() == 1);
}

BOOST_AUTO_TEST_CASE(an_invalidation_reaches_every_pipeline_on_the_store) {
  const both reader{ttl, clock.env()};
  const cache_only writer{ttl, reader.store(), clock.env()};
  start(reader, "k", taking(100ms, 1));
  writer.invalidate("k");
  clock.run();
  BOOST_TEST(!reader.store()->contains("k"));
}

BOOST_AUTO_TEST_CASE(another_value_type_is_another_run_and_a_miss) {
  const both api{ttl, clock.env()};
  const caller& number = start(api, "k", taking(100ms, 1));
  BOOST_TEST(*api.run("k", [] { return std::string("text"); }) == "text");
  BOOST_TEST(!number.outcome);
  clock.run();
  BOOST_TEST(number.value() == 1);
  BOOST_TEST(api.run("k", [] { return std::string("again"); }).source() == source::fresh);
}

BOOST_AUTO_TEST_CASE(a_hundred_thousand_joiners_do_not_overflow_the_stack) {
  const dedupe_only api{clock.env()};
  start(api, "k", taking(1s, 1));
  const int_task joins = never_called;
  for (int n = 0; n < 100'000; ++n) api.async_run("k", joins, into(callers.emplace_back()));
  clock.run();
  BOOST_TEST(std::ranges::count(callers, 1, &caller::value) == 100'001);
}

BOOST_AUTO_TEST_CASE(leadership_passes_down_a_long_queue) {
  const dedupe_only api{clock.env()};
  for (int n = 0; n < 5000; ++n) start(api, "k", taking(1s, n));
  for (std::size_t n = 0; n < 4999; ++n) cancel(callers[n]);
  clock.run();
  BOOST_TEST(callers.back().value() == 4999);
  BOOST_TEST(calls == 5000);
}

BOOST_AUTO_TEST_SUITE_END()
