#include <sys/wait.h>
#include <unistd.h>

#include "support/forked.hpp"
#include "support/real.hpp"

namespace {

/// Runs `body` in a child process, and gives what it returned.
std::uint64_t in_a_child(const std::function<std::uint64_t()>& body) {
  std::array<int, 2> ends{};
  BOOST_REQUIRE(pipe(ends.data()) == 0);
  std::uint64_t answer = 0;
  const pid_t child = fork();
  if (child == 0) {
    answer = body();
    _exit(write(ends[1], &answer, sizeof answer) == sizeof answer ? 0 : 1);
  }
  close(ends[1]);
  BOOST_TEST(read(ends[0], &answer, sizeof answer) == ssize_t{sizeof answer});
  close(ends[0]);
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
  return answer;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(processes)

BOOST_AUTO_TEST_CASE(jitter_differs_between_processes_even_forked_ones) {
  const auto draw = [] { return environment().random()(); };
  draw();
  BOOST_TEST(in_a_child(draw) != in_a_child(draw));
}

BOOST_AUTO_TEST_CASE(a_forked_child_has_timers_and_workers_of_its_own) {
  const pipeline<steady_retry, timeout> api{retry_options{.delay = 1ms},
                                            timeout_options{.after = 1h}};
  const auto attempts = [&] {
    return static_cast<std::uint64_t>(
        api.run([]() -> result<int> { return fail("down"); }).attempts());
  };
  BOOST_TEST(attempts() == 3U);
  BOOST_TEST(in_a_child(attempts) == 3U);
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
