#include "policies/policy_rig.hpp"

namespace {

struct update_rig : policy_rig {
  template <class Pipeline>
  int allowed(const Pipeline& api, int count, std::string_view key = "k") {
    const int before = calls;
    for (int n = 0; n < count; ++n) start(api, key, at_once);
    return calls - before;
  }
};

template <int Which>
struct marks {
  struct options {
    std::shared_ptr<int> mark;
  };

  explicit marks(options given) : in_force(std::move(given)) {
    require_set("a mark", in_force.latest().mark);
  }
  void update(const options& given) { in_force.set(given); }

  /// Gives the inner mark less the outer.
  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const options& mine = in_force.of(ctx);
    const result<int> inner = co_await next(ctx);
    co_return *inner + Which** mine.mark;
  }

  live<options> in_force;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(updates, update_rig)

BOOST_AUTO_TEST_CASE(a_call_keeps_the_retries_and_deadlines_that_it_began_with) {
  const pipeline<steady_retry, timeout> api{retry_options{.attempts = 3, .delay = 0s},
                                            timeout_options{.after = 1s}, clock.env()};
  const auto with_own_timeout = api.with(timeout_options{.after = 7s});
  const caller& before = start(api, "k", taking(1h, 1));
  pipeline<steady_retry, timeout>{api}.update(retry_options{.attempts = 2, .delay = 0s},
                                              timeout_options{.after = 5s});
  const caller& between = start(api, "k", taking(1h, 1));
  const caller& derived = start(with_own_timeout, "k", taking(1h, 1));
  for (int n = 0; n < 5; ++n)
    api.update(retry_options{.attempts = 1}, timeout_options{.after = 2s});
  const caller& after = start(api, "k", taking(1h, 1));
  clock.run();
  BOOST_TEST(before.ended_at_ms == 3000);
  BOOST_TEST(between.ended_at_ms == 10'000);
  BOOST_TEST(derived.ended_at_ms == 14'000);
  BOOST_TEST(after.ended_at_ms == 2000);
}

BOOST_AUTO_TEST_CASE(a_bad_option_changes_nothing) {
  const pipeline<retry<>, bulkhead> api{bulkhead_options{.max_concurrent = 5}};
  const std::string before = api.describe();
  BOOST_TEST(refuses([&] { api.update(retry_options{.attempts = 9}, bulkhead_options{}); },
                     "max_concurrent"));
  BOOST_TEST(api.describe() == before);
  BOOST_TEST(before.starts_with("retry.attempts = 3\nretry.delay = \"100ms\"\n"));
}

BOOST_AUTO_TEST_CASE(permits_that_are_out_count_against_a_new_limit) {
  const pipeline<bulkhead> api{bulkhead_options{.max_concurrent = 5, .max_queued = 20},
                               clock.env()};
  for (int n = 0; n < 15; ++n) start(api, "k", taking((n + 1) * 1s, n));
  api.update(bulkhead_options{.max_concurrent = 5, .max_queued = 0});
  BOOST_TEST(start(api, "k", at_once).failed_with(errc::bulkhead_full));
  BOOST_TEST((calls == 5 && api.get<bulkhead>().queued() == 10U));

  api.update(bulkhead_options{.max_concurrent = 2});
  clock.advance(3s);
  BOOST_TEST(calls == 5);
  clock.advance(1s);
  BOOST_TEST(calls == 6);

  api.update(bulkhead_options{.max_concurrent = 6});
  clock.advance(0s);
  BOOST_TEST(calls == 10);
  clock.run();
  BOOST_TEST((calls == 15 && api.get<bulkhead>().available() == 6U));
}

BOOST_AUTO_TEST_CASE(a_breaker_stays_open_or_forced_in_every_partition_and_keeps_its_counts) {
  const circuit_breaker breaker({.min_calls = 2, .open_for = 1h, .partition = host_of});
  const pipeline<circuit_breaker> api{breaker, clock.env()};
  for (const char* key : {"open/", "open/", "counted/"}) BOOST_TEST(!call(api, failing(), key));
  breaker.force_open("forced");
  api.update(circuit_breaker_options{.min_calls = 3, .open_for = 1s});
  BOOST_TEST(failed_with(call(api, at_once, "open/"), errc::circuit_open));
  BOOST_TEST(failed_with(call(api, at_once, "forced/"), errc::circuit_open));

  BOOST_TEST(!call(api, failing(), "counted/"));
  BOOST_TEST(breaker.state("counted") == circuit_state::closed);
  BOOST_TEST(!call(api, failing(), "counted/"));
  BOOST_TEST(breaker.state("counted") == circuit_state::open);
  clock.advance(1s);

  strings listed;
  for (const partition_state& each : breaker.partitions()) {
    listed.push_back(each.name + ' ' + std::string(to_string(each.state)) +
                     (each.is_forced ? "!" : ""));
  }
  BOOST_TEST(listed == (strings{"counted half_open", "forced open!", "open open"}), each_one);
}

BOOST_AUTO_TEST_CASE(spent_tokens_stay_spent) {
  const pipeline<rate_limit> api{rate_limit_options{.calls = 5, .per = 1h, .partition = host_of},
                                 clock.env()};
  BOOST_TEST(allowed(api, 3) == 3);
  api.update(rate_limit_options{.calls = 5, .per = 2h});
  BOOST_TEST(allowed(api, 9) == 2);
  api.update(rate_limit_options{.calls = 8, .per = 1h});
  BOOST_TEST(allowed(api, 9) == 3);
  api.update(rate_limit_options{.calls = 2, .per = 2s});
  BOOST_TEST(allowed(api, 9) == 0);
  BOOST_TEST(allowed(api, 9, "new/") == 2);
  clock.advance(1s);
  BOOST_TEST(allowed(api, 9) == 1);
}

BOOST_AUTO_TEST_CASE(a_cut_and_its_reversal_make_no_tokens) {
  const rate_limit_options full{.calls = 100, .per = 100s};
  const pipeline<rate_limit> api{full, clock.env()};
  const auto cut_for = [&](time_span span) {
    for (const int count : {10, 1}) api.update(rate_limit_options{.calls = count, .per = 1h});
    clock.advance(span);
    api.update(full);
  };
  BOOST_TEST(allowed(api, 101) == 100);
  cut_for(0s);
  BOOST_TEST(allowed(api, 101) == 0);
  cut_for(31s);
  BOOST_TEST(allowed(api, 101) == 30);
}

BOOST_AUTO_TEST_CASE(what_has_no_partitions_cannot_be_split) {
  const pipeline<retry<>, bulkhead> api{bulkhead_options{.max_concurrent = 5}};
  const std::string before = api.describe();
  const bulkhead_options split{.max_concurrent = 6, .partition = host_of};
  BOOST_TEST(
      refuses([&] { api.update(retry_options{.attempts = 9}, split); }, "partition function"));
  BOOST_TEST(refuses([&] { api.get<bulkhead>().update(split); }, "partition function"));
  BOOST_TEST(api.describe() == before);
}

BOOST_AUTO_TEST_CASE(calls_that_wait_for_a_token_go_at_the_new_rate) {
  const pipeline<rate_limit> api{rate_limit_options{.calls = 1, .per = 1h, .max_wait = forever},
                                 clock.env()};
  BOOST_TEST(allowed(api, 3) == 1);
  api.update(rate_limit_options{.calls = 1, .per = 1s, .max_wait = forever});
  clock.run();
  BOOST_TEST((callers.at(1).ended_at_ms == 1000 && callers.at(2).ended_at_ms == 2000));
}

BOOST_AUTO_TEST_CASE(cached_values_stay_whether_or_not_they_are_dated) {
  const pipeline<cache<LruStore>> api{cache_options{.ttl = 1h}, clock.env()};
  BOOST_TEST(*call(api, at_once, "plain") == 1);
  api.update(cache_options{.ttl = 1h, .stale_if_error = 1h});
  BOOST_TEST(*call(api, at_once, "dated") == 2);
  api.update(cache_options{.ttl = 1s});
  BOOST_TEST(*call(api, at_once, "brief") == 3);
  clock.advance(2s);
  BOOST_TEST(*call(api, at_once, "plain") == 1);
  BOOST_TEST(*call(api, at_once, "dated") == 2);
  BOOST_TEST(*call(api, at_once, "brief") == 4);
}

BOOST_AUTO_TEST_CASE(the_other_policies_take_updates_too) {
  const pipeline<observe, fallback<int>, total_timeout, dedupe, hedge, chaos> api{
      observe_options{[](const any_event&) {}}, fallback_options<int>{-1},
      total_timeout_options{.after = 1h}, clock.env()};
  api.update(logging(), fallback_options<int>{-2}, total_timeout_options{.after = 3s},
             dedupe_options{.inflight_ttl = 1s}, hedge_options{.delay = 2s},
             chaos_options{.latency_rate = 1, .latency = 1h});
  const caller& first = start(api, "k", at_once);
  clock.advance(1500ms);
  start(api, "k", at_once);
  clock.run();
  BOOST_TEST((first.value() == -2 && first.ended_at_ms == 3000));
  BOOST_TEST((std::ranges::count(log, "hedge") == 2 && std::ranges::count(log, "join") == 0));
}

BOOST_AUTO_TEST_CASE(replaced_options_are_freed_once_their_calls_have_ended) {
  const pipeline<marks<1>> api{marks<1>::options{std::make_shared<int>(0)}, clock.env()};
  std::vector<std::weak_ptr<int>> all;
  for (int n = 0; n < 100; ++n) {
    const auto mark = std::make_shared<int>(n);
    all.push_back(mark);
    api.update(marks<1>::options{mark});
    if (n == 10) start(api, "k", taking(1h, 0));
  }
  BOOST_TEST(std::ranges::count_if(all, &std::weak_ptr<int>::expired) == 97);
  clock.run();
  BOOST_TEST(callers.front().value() == 10);
}

BOOST_AUTO_TEST_CASE(
    under_updates_from_other_threads_a_call_sees_all_of_one_and_no_limit_is_passed) {
  const auto zero = std::make_shared<int>(0);
  const pipeline<bulkhead, marks<-1>, marks<1>> api{
      bulkhead_options{.max_concurrent = 2, .max_queued = 9}, marks<-1>::options{zero},
      marks<1>::options{zero}};
  const pipeline<rate_limit> limited{rate_limit_options{.calls = 500, .per = 24h}};
  std::atomic<int> running{0};
  std::atomic<int> wrong{0};
  std::atomic<int> granted{0};
  const int_task op = [&](const call_info&) -> task<int> {
    wrong += int{++running > 2};
    std::this_thread::yield();
    --running;
    co_return 0;
  };
  on_threads(6, [&](int who) {
    for (int n = 0; n < 1000; ++n) {
      if (who >= 2) {
        wrong += int{*api.run(op) != 0};
        granted += int{limited.run([] {}).ok()};
        continue;
      }
      const auto mark = std::make_shared<int>(n * 2 + who);
      api.update(marks<1>::options{mark}, marks<-1>::options{mark},
                 bulkhead_options{.max_concurrent = 1 + n % 2, .max_queued = 9});
      limited.update(rate_limit_options{.calls = 500, .per = 24h * (1 + n % 9)});
    }
  });
  BOOST_TEST(wrong == 0);
  BOOST_TEST(granted == 500);
  BOOST_TEST(api.get<bulkhead>().available() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
