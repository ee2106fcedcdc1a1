#include <random>

#include "support/real.hpp"

namespace {

/// Counts the calls that have got as far as the policies inside it.
struct count_arrivals {
  struct options {
    std::atomic<int>* waiting = nullptr;
  };

  explicit count_arrivals(options chosen) : given(chosen) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    ++*given.waiting;
    return next(ctx);
  }

  options given;
};

five_policies five_with(time_span total, time_span ttl) {
  return {total_timeout_options{.after = total}, cache_options{.ttl = ttl},
          retry_options{.delay = 50us}, timeout_options{.after = 1h}};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sharing)

BOOST_AUTO_TEST_CASE(threads_that_miss_together_cause_one_run) {
  std::atomic<int> waiting = 0;
  std::atomic<int> runs = 0;
  std::atomic<int> total = 0;
  const pipeline<count_arrivals, cache<LruStore>, dedupe> api{count_arrivals::options{&waiting},
                                                              cache_options{.ttl = 1h}};
  on_threads(16, [&](int) {
    total += *api.run("k", [&] {
      wait_until([&] { return waiting == 16; });
      return ++runs;
    });
  });
  BOOST_TEST(runs == 1);
  BOOST_TEST(total == 16);
}

BOOST_AUTO_TEST_CASE(joiners_resume_on_their_own_strand_or_thread) {
  const pipeline<dedupe> api;
  gate leading;
  gate release;
  const std::jthread leader([&] {
    (void)api.run("k", [&] {
      leading.open();
      release.wait();
      return 1;
    });
  });
  leading.wait();

  asio::io_context io;
  const auto strand = asio::make_strand(io);
  int value = 0;
  api.async_run("k", int_task(never_called),
                asio::bind_executor(strand, [&](const result<int>& got) {
                  value = strand.running_in_this_thread() ? *got : -1;
                }));
  io.poll();
  release.open();
  io.run();
  BOOST_TEST(value == 1);
}

BOOST_AUTO_TEST_CASE(no_call_after_an_invalidation_sees_the_value_before_it) {
  const five_policies api = five_with(1h, 1h);
  std::atomic<int> source_version = 0;
  std::atomic<int> invalidated_version = 0;
  std::atomic<int> stale_reads = 0;
  on_threads(5, [&](int n) {
    while (n == 0 && invalidated_version < 3000) {
      const int version = ++source_version;
      version % 2 == 0 ? void(api.invalidate("k")) : api.clear();
      invalidated_version = version;
      std::this_thread::yield();
    }
    while (invalidated_version < 3000) {
      const int at_least = invalidated_version;
      const int read = *api.run("k", [&](const call_info&) {
        const int version = source_version;
        std::this_thread::yield();
        return version;
      });
      if (read < at_least) ++stale_reads;
      std::this_thread::yield();
    }
  });
  BOOST_TEST(stale_reads == 0);
}

BOOST_AUTO_TEST_CASE(mixed_callers_with_random_stops_fail_only_by_their_own) {
  const five_policies api = five_with(1h, 100us);
  std::atomic<int> ended = 0;
  std::atomic<int> wrong = 0;
  const auto judge = [&](const result<int>& outcome, const std::stop_source& stop) {
    const bool is_right =
        outcome ? *outcome == 7 : stop.stop_requested() && failed_with(outcome, errc::cancelled);
    if (!is_right) ++wrong;
    ++ended;
  };
  const auto awaitable = []() -> asio::awaitable<int> {
    co_await pause_for(100us);
    co_return 7;
  };
  const auto function = [](const std::stop_token& stop) {
    std::this_thread::sleep_for(100us);
    return stop.stop_requested() ? -1 : 7;
  };
  const auto owned_task = owned([]() -> task<int> {
    co_await sleep_for(100us);
    co_return 7;
  });

  // Three threads run one io_context, and nobody has a strand.
  constexpr int rounds = 400;
  asio::io_context io;
  auto running = asio::make_work_guard(io);
  std::atomic<int> submitters = 4;
  on_threads(7, [&](int n) {
    if (n >= 4) return void(io.run());
    std::mt19937 random(static_cast<unsigned>(n));
    for (int round = 0; round < rounds; ++round) {
      const std::string key = std::to_string(random() % 3);
      std::stop_source stop;
      if (random() % 2 == 0) {
        asio::co_spawn(io, pause_for(1us * (random() % 200)),
                       [stop](const std::exception_ptr&) mutable { stop.request_stop(); });
      }
      const auto done =
          asio::bind_executor(io, [&, stop](const result<int>& got) { judge(got, stop); });
      api.async_run(key, awaitable, stop.get_token(), done);
      api.async_run(key, function, stop.get_token(), done);
      api.async_run(key, owned_task, stop.get_token(), done);
      judge(n % 2 == 0 ? api.run(key, function, stop.get_token())
                       : api.run(key, awaitable, stop.get_token()),
            stop);
    }
    if (--submitters == 0) running.reset();
  });
  BOOST_TEST(ended == 4 * rounds * 4);
  BOOST_TEST(wrong == 0);
  BOOST_TEST(drain(forever));
}

BOOST_AUTO_TEST_CASE(deadlines_race_with_completions_on_a_thread_pool) {
  const pipeline<dedupe, timeout> api{timeout_options{.after = 300us}};
  std::atomic<int> ended = 0;
  std::atomic<int> wrong = 0;
  asio::io_context io;
  const auto caller = [&](int n) -> asio::awaitable<void> {
    for (int round = 0; round < 200; ++round) {
      int running = 0;
      const auto op = [&]() -> asio::awaitable<void> {
        const std::shared_ptr<void> leaves(nullptr, [&](void*) { --running; });
        ++running;
        co_await pause_for(3us * round);
      };
      const std::string key = std::to_string(n % 8);
      const result<void> outcome = co_await api.async_run(key, op);
      if (running != 0 || !(outcome || failed_with(outcome, errc::timeout))) ++wrong;
      ++ended;
    }
  };
  for (int n = 0; n < 16; ++n) asio::co_spawn(io, caller(n), asio::detached);
  on_threads(4, [&](int) { io.run(); });
  BOOST_TEST(ended == 16 * 200);
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_busy_store_never_exceeds_its_size_or_mixes_values) {
  LruStore store({.max_size = 1100});
  std::atomic<int> wrong = 0;
  on_threads(4, [&](int n) {
    std::mt19937 random(static_cast<unsigned>(n));
    for (int round = 0; round < 10'000; ++round) {
      const std::string key = std::to_string(random() % 3000);
      if (round % 10 == 0) store.erase(key);
      if (store.get<std::string>(key).value_or(key) != key) ++wrong;
      store.set(key, key);
      if (store.size() > 1100) ++wrong;
    }
  });
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_SUITE_END()
