#include "support/forked.hpp"
#include "support/real.hpp"

BOOST_AUTO_TEST_SUITE(processes)

BOOST_AUTO_TEST_CASE(jitter_differs_between_processes_even_forked_ones) {
  const auto draw = [] { return environment().random()(); };
  draw();
  std::array<int, 2> ends{};
  BOOST_REQUIRE(pipe(ends.data()) == 0);
  std::array<std::uint64_t, 2> drawn{};
  for (std::uint64_t& each : drawn) {
    BOOST_REQUIRE(holds_in_a_child([&] {
      const std::uint64_t own = draw();
      return write(ends[1], &own, sizeof own) > 0;
    }));
    BOOST_TEST(read(ends[0], &each, sizeof each) == ssize_t{sizeof each});
  }
  for (const int end : ends) close(end);
  BOOST_TEST(drawn[0] != drawn[1]);
}

BOOST_AUTO_TEST_CASE(a_forked_child_has_timers_and_workers_of_its_own) {
  const pipeline<steady_retry, timeout> api{retry_options{.delay = 1ms},
                                            timeout_options{.after = 1h}};
  const auto attempts = [&] {
    return api.run([]() -> result<int> { return fail("down"); }).attempts();
  };
  BOOST_TEST(attempts() == 3);
  BOOST_TEST(holds_in_a_child([&] { return attempts() == 3; }));
}

BOOST_AUTO_TEST_CASE(a_forked_child_waits_for_no_run_or_permit_of_its_parents_calls) {
  const pipeline<cache<LruStore>, bulkhead> api{cache_options{.ttl = 1h}, bulkhead_options{1, 10}};
  gate has_begun;
  gate may_end;
  const std::jthread caller(
      [&] { std::ignore = api.run("k", [&] { return has_begun.open(), may_end.wait(), 1; }); });
  has_begun.wait();
  BOOST_TEST(holds_in_a_child([&] { return api.run("k", [] { return 2; }).value() == 2; }));
  may_end.open();
}

BOOST_AUTO_TEST_SUITE_END()
