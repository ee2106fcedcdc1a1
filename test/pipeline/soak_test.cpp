// Blocking and async callers together, with every kind of operation, for long enough to show a
// leak.
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <malloc.h>

#include "support/real.hpp"

// The sanitizers chose this name.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace {

std::size_t heap_in_use() {
  if (&__sanitizer_get_current_allocated_bytes != nullptr)
    return __sanitizer_get_current_allocated_bytes();
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

struct soak_rig {
  static constexpr int threads = 4;
  static constexpr int calls_in_a_round = 4000;
  static constexpr int permits = 6;

  /// It fails, hangs until it is stopped, or gives its key.
  static task<int> as_task(int key, int fate) {
    if (fate == 0) throw std::runtime_error("the upstream is down");
    if (fate < 4) co_await sleep_for(fate == 1 ? forever : time_span(50us));
    co_return key;
  }

  static int as_function(int key, int fate, const std::stop_token& stop) {
    return sync_wait(as_task(key, fate), stop);
  }
  static asio::awaitable<int> as_awaitable(int key, int fate) {
    co_return co_await as_task(key, fate);
  }

  template <class Op>
  void call(int key, const Op& op) {
    std::stop_source stop;
    const auto check = [&](const result<int>& outcome) {
      if (outcome) ++successes;
      if (outcome ? *outcome != key
                  : failed_with(outcome, errc::cancelled) && !stop.stop_requested())
        ++wrong;
    };
    if (random() % 8 == 0) asio::post(pool, [stop]() mutable { stop.request_stop(); });
    if (random() % 2 == 0) return check(api.run(std::to_string(key), op, stop.get_token()));
    check(api.async_run(std::to_string(key), op, stop.get_token(),
                        asio::bind_executor(pool, asio::use_future))
              .get());
  }

  // Half the keys are hot, and the others are never seen again.
  void call_any() {
    const int key = random() % 2 == 0 ? static_cast<int>(random() % 4) : ++last_key;
    const auto fate = [this] { return static_cast<int>(random() % 16); };
    switch (random() % 16 / 3) {
      case 0: return call(key, [&] { return as_task(key, fate()); });
      case 1: return call(key, [&] { return as_awaitable(key, fate()); });
      case 2:
        return call(key,
                    [&](const std::stop_token& stop) { return as_function(key, fate(), stop); });
      case 3: return call(key, owned(as_function, key, fate()));
      case 4: return call(key, owned(as_task, key, fate()));
      default: api.invalidate(std::to_string(key));
    }
  }

  /// Gives the least that the heap held after any of the rounds.
  std::size_t run_rounds(int count) {
    std::size_t least = unbounded;
    for (int round = 0; round < count; ++round) {
      on_threads(threads, [this](int) {
        for (int n = 0; n < calls_in_a_round / threads; ++n) call_any();
      });
      BOOST_REQUIRE(drain(1min));
      least = std::min(least, heap_in_use());
    }
    return least;
  }

  const random_source random{7};
  std::atomic<int> last_key{4};
  std::atomic<int> successes{0};
  std::atomic<int> wrong{0};
  prometheus_metrics metrics;
  const pipeline<observe, total_timeout, cache<LruStore>, dedupe, retry<>, hedge, circuit_breaker,
                 bulkhead, timeout>
      api{observe_options{metrics.observer("soak")},
          total_timeout_options{.after = 1s},
          cache_options{.ttl = 2ms, .stale_if_error = 2ms},
          std::make_shared<LruStore>(LruStore::options{.max_size = 100}),
          retry_options{.attempts = 2, .delay = 100us},
          hedge_options{.delay = 1ms},
          circuit_breaker_options{
              .open_for = 1ms,
              .partition = [](std::string_view key) { return std::string(key); },
              .max_partitions = 50},
          bulkhead_options{.max_concurrent = permits, .max_queued = 4},
          timeout_options{.after = 10ms}};
  asio::thread_pool pool{2};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(soak)

// Every thread's stock of recycled frames fills slowly, so the heap is not quite flat. The
// allowance is half of what a leak of the smallest block in each call would add.
BOOST_FIXTURE_TEST_CASE(mixed_callers_get_their_own_values_and_memory_stays_flat, soak_rig) {
  constexpr int rounds = 12;
  constexpr std::size_t bytes_for_each_call = 16;
  run_rounds(2);
  const std::size_t early = run_rounds(2);
  run_rounds(rounds - 2);
  const std::size_t late = run_rounds(2);
  pool.join();

  BOOST_TEST_MESSAGE("heap: " << early << " bytes, then " << late << "; " << successes
                              << " successes");
  BOOST_TEST(late < early + bytes_for_each_call * rounds * calls_in_a_round);
  BOOST_TEST(wrong == 0);
  BOOST_TEST(successes > rounds * calls_in_a_round / 10);
  BOOST_TEST(api.get<bulkhead>().available() == std::size_t{permits});
}

BOOST_AUTO_TEST_SUITE_END()
