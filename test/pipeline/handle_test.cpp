#include "policies/policy_rig.hpp"

namespace {

/// Neither copyable nor movable.
struct tally_calls {
  template <class Next>
  step<Next> operator()(context& ctx, Next next) {
    ++count;
    return next(ctx);
  }

  std::atomic<int> count{0};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(handles, policy_rig)

BOOST_AUTO_TEST_CASE(with_changes_options_for_its_own_calls_and_shares_the_rest) {
  const pipeline<cache<LruStore>, tally_calls, circuit_breaker, timeout> api{
      cache_options{1h}, circuit_breaker_options{0.6, 3}, timeout_options{1s}, clock.env()};
  const auto hurried = api.with(timeout_options{10ms});
  BOOST_TEST(in_ms(call(hurried, taking(20ms, 1)).error().limit()) == 10);

  start(api, "k", taking(20ms, 1));
  BOOST_TEST(call(hurried, never_called).value() == 1);  // It joined.
  BOOST_TEST(call(hurried, never_called).source() == source::cache);
  BOOST_TEST(hurried.invalidate("k"));

  BOOST_TEST(!call(hurried.with(cache_options{1s}), failing()));
  BOOST_TEST(api.get<tally_calls>().count == 3);
  BOOST_TEST(failed_with(call(api, never_called), errc::circuit_open));
  BOOST_TEST(refuses([&] { api.with(timeout_options{}); }, "timeout_options.after"));
}

BOOST_AUTO_TEST_CASE(two_limits_of_one_kind_need_two_types) {
  struct per_host : bulkhead {
    using bulkhead::bulkhead;
  };
  const pipeline<per_host, bulkhead> api{per_host({1, 0, host_of}), bulkhead_options{2},
                                         clock.env()};
  for (const char* key : {"a/1", "a/2", "b/1", "c/1"}) start(api, key, taking(1s, 1));
  clock.run();
  BOOST_TEST((callers[0].outcome->ok() && callers[2].outcome->ok() && calls == 2));
}

BOOST_AUTO_TEST_SUITE_END()
