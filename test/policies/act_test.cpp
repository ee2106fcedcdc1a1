#include "../docs/examples/custom_stores.hpp"
#include "support/rig.hpp"

namespace {

struct act_rig : rig {
  const std::shared_ptr<LruStore> store = std::make_shared<LruStore>();
  const store_scope<LruStore> scope = with_store(store, clock.env());
  const act_options cached{.cache = cache_options{.ttl = 1min}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(acts, act_rig)

BOOST_AUTO_TEST_CASE(with_no_options_the_operation_runs_once) {
  BOOST_TEST(scope.act("k", failing()).attempts() == 1);
  BOOST_TEST(*scope.act("k", taking(0ms, 1)) == 1);
  BOOST_TEST(scope.store()->size() == 0U);
}

BOOST_AUTO_TEST_CASE(each_given_policy_runs_with_the_given_backoff_and_jitter) {
  const auto outcome = scope.act("k", taking(1h, 1),
                                 {.total_timeout = total_timeout_options{.after = 1s},
                                  .retry = retry_options{.attempts = 4, .delay = 100ms},
                                  .timeout = timeout_options{.after = 10ms},
                                  .backoff = linear_backoff{},
                                  .jitter = no_jitter{}});
  BOOST_TEST(failed_with(outcome, errc::timeout));
  BOOST_TEST(now_ms() == 4 * 10 + 100 + 200 + 300);
}

BOOST_AUTO_TEST_CASE(handles_on_one_store_share_runs) {
  for (const act_options& options : {cached, act_options{.dedupe = dedupe_options{}}}) {
    for (int n = 0; n < 3; ++n) {
      with_store(store, clock.env())
          .async_act("k", taking(10ms, 1), options, into(callers.emplace_back()));
    }
    clock.run();
  }
  BOOST_TEST(std::ranges::count(callers, 1, &caller::value) == 6);
  BOOST_TEST(calls == 2);
}

BOOST_AUTO_TEST_CASE(the_stop_option_cancels) {
  caller& call = callers.emplace_back();
  scope.async_act("k", taking(1h, 1), {.stop = call.stop.get_token()}, into(call));
  clock.advance(1ms);
  cancel(call);
  BOOST_TEST(call.failed_with(errc::cancelled));
}

BOOST_AUTO_TEST_CASE(the_free_functions_use_one_process_wide_store) {
  const int_task counts = [&](const call_info&) -> task<int> { co_return ++calls; };
  BOOST_TEST(*act("act test", counts, cached) == 1);
  run([&]() -> asio::awaitable<void> {
    const int hit = *co_await async_act("act test", counts, cached);
    const int uncached = *co_await async_act("act test", counts);
    BOOST_TEST(hit == 1);
    BOOST_TEST(uncached == 2);
  }());
  BOOST_TEST(invalidate("act test"));
  BOOST_TEST(*act("act test", counts, cached) == 3);
}

BOOST_AUTO_TEST_CASE(an_async_store_caches_but_refuses_dedupe) {
  const auto remote = with_store(std::make_shared<RemoteStore>(), clock.env());
  BOOST_TEST(*remote.act("k", taking(0ms, 1), cached) == 1);
  BOOST_TEST(*remote.act("k", taking(0ms, 2), cached) == 1);
  BOOST_TEST(*remote.invalidate("k"));
  BOOST_TEST(refuses([&] { (void)remote.act("k", failing(), {.dedupe = dedupe_options{}}); },
                     "async store"));
  BOOST_TEST(
      refuses([&] { (void)remote.act("k", [] { return std::pair(1, 2); }, cached); }, "codec"));
}

BOOST_AUTO_TEST_CASE(what_a_pipeline_refuses_at_compile_time_throws) {
  const auto move_only = [] { return std::make_unique<int>(1); };
  BOOST_TEST(**scope.act("k", move_only) == 1);
  BOOST_TEST(refuses([&] { (void)scope.act("k", move_only, cached); }, "copyable"));

  const auto unstoppable = [&] { return ++calls; };
  BOOST_TEST(*scope.act("k", unstoppable) == 1);
  BOOST_TEST(
      refuses([&] { (void)scope.act("k", unstoppable, {.timeout = timeout_options{.after = 1s}}); },
              "std::stop_token"));
  BOOST_TEST(refuses([&] { (void)scope.act("", unstoppable); }, "key"));
  BOOST_TEST(refuses([&] { (void)scope.act("k", unstoppable, {.cache = cache_options{}}); },
                     "cache_options.ttl"));
}

BOOST_AUTO_TEST_SUITE_END()
