// Calls that an Asio coroutine awaits, which mostly make no trip through the loop.
#include <holdfast/policy.hpp>

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>

#include "support/real.hpp"

namespace {

asio::awaitable<int> at_once() { co_return 1; }

asio::awaitable<int> after_a_turn() {
  co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
  co_return 1;
}

asio::awaitable<asio::any_io_executor> own_executor() {
  co_return co_await asio::this_coro::executor;
}

five_policies with_long_limits() {
  return {total_timeout_options{.after = 1h}, cache_options{.ttl = 1h},
          timeout_options{.after = 1h}};
}

template <class T>
T run_to_end(asio::io_context& io, const asio::any_io_executor& on, asio::awaitable<T> body) {
  std::future<T> outcome = asio::co_spawn(on, std::move(body), asio::use_future);
  io.restart();
  io.run();
  return outcome.get();
}

template <class T>
struct counting_allocator {
  using value_type = T;

  explicit counting_allocator(int* count) noexcept : live(count) {}
  template <class U>
  explicit counting_allocator(const counting_allocator<U>& other) noexcept : live(other.live) {}

  T* allocate(std::size_t count) { return ++*live, std::allocator<T>().allocate(count); }
  void deallocate(T* block, std::size_t count) {
    --*live, std::allocator<T>().deallocate(block, count);
  }
  bool operator==(const counting_allocator&) const = default;

  int* live;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(awaited_calls, rig)

BOOST_AUTO_TEST_CASE(calls_that_never_wait_seldom_yield_and_never_starve_the_loop) {
  const five_policies cached = with_long_limits();
  const pipeline<retry<>> plain;
  asio::io_context io;
  const auto ready_task = []() -> task<int> { co_return 1; };
  enum kind { hit, of_task, of_awaitable };
  for (const kind call : {hit, of_task, of_awaitable}) {
    int turns = 0;
    int longest = 0;
    bool is_over = false;
    const auto others = [&]() -> asio::awaitable<void> {
      while (!is_over) turns += co_await after_a_turn();
    };
    const auto body = [&]() -> asio::awaitable<void> {
      for (int n = 0, in_a_row = 0; n < 100'000; ++n) {
        const int before = turns;
        if (call == hit) (co_await cached.async_run("k", at_once)).value();
        if (call == of_task) (co_await plain.async_run(ready_task)).value();
        if (call == of_awaitable) (co_await plain.async_run(at_once)).value();
        in_a_row = turns == before ? in_a_row + 1 : 0;
        longest = std::max(longest, in_a_row);
      }
      is_over = true;
    };
    asio::co_spawn(io, others, asio::detached);
    run_to_end(io, io.get_executor(), body());
    BOOST_TEST(longest <= 64);
    // The co_spawn of Boost 1.91 always posts if it ends as it starts; that of 1.88 need not.
    const bool may_post = call == of_awaitable && BOOST_VERSION > 108800;
    BOOST_TEST(turns < (may_post ? 102'000 : 2'000));
  }
}

BOOST_AUTO_TEST_CASE(a_task_that_only_hits_the_cache_gives_the_loop_a_turn_too) {
  const five_policies cached = with_long_limits();
  cached.run("k", at_once).value();
  asio::io_context io;
  const auto hits_before_a_turn = [&]() -> task<int> {
    bool has_had_turn = false;
    asio::post(io, [&] { has_had_turn = true; });
    int hits = 0;
    while (!has_had_turn && hits < 1'000) hits += (co_await cached.as_task("k", at_once)).value();
    co_await sleep_for(1ms);
    co_return hits;
  };
  BOOST_TEST(run_to_end(io, io.get_executor(), async_wait(hits_before_a_turn())) <= 65);
}

BOOST_AUTO_TEST_CASE(the_cache_and_the_stop_token_are_read_when_the_call_is_awaited) {
  const five_policies api = five();
  const int_task op = taking(1ms, 2);
  BOOST_TEST(api.run("k", taking(1ms, 1)).ok());
  run([&]() -> asio::awaitable<void> {
    std::stop_source stop;
    auto first = api.async_run(std::string(100, 'k').substr(0, 1), op);
    auto second = api.async_run("k", op, stop.get_token());
    api.invalidate("k");
    const result<int> loaded = co_await std::move(first);
    stop.request_stop();
    const result<int> stopped = co_await std::move(second);
    BOOST_TEST((*loaded == 2 && failed_with(stopped, errc::cancelled)));
  }());
}

BOOST_AUTO_TEST_CASE(an_operation_that_cancels_its_own_caller_is_still_awaited) {
  const pipeline<> api{clock.env()};
  asio::cancellation_signal signal;
  const int_task op = [&](const call_info&) -> task<int> {
    signal.emit(asio::cancellation_type::terminal);
    co_await shielded(sleep_for(5ms));
    co_return 1;
  };
  bool was_cancelled = false;
  const auto body = [&]() -> asio::awaitable<void> {
    const result<int> got = co_await api.async_run(op);
    was_cancelled = failed_with(got, errc::cancelled) && now_ms() == 5;
    co_await at_once();
  };
  bool has_thrown = false;
  asio::co_spawn(clock.get_executor(), body,
                 asio::bind_cancellation_slot(signal.slot(), [&](const std::exception_ptr& thrown) {
                   has_thrown = thrown != nullptr;
                 }));
  clock.run();
  BOOST_TEST((was_cancelled && has_thrown));
}

BOOST_AUTO_TEST_CASE(an_awaitable_gets_a_strand_unless_its_caller_has_one_or_one_thread) {
  const pipeline<> api;
  const auto shares_executor = [&]() -> asio::awaitable<bool> {
    const result<asio::any_io_executor> inside = co_await api.async_run(own_executor);
    const asio::any_io_executor outside = co_await asio::this_coro::executor;
    co_return *inside == outside;
  };
  asio::io_context io;
  BOOST_TEST(!run_to_end(io, io.get_executor(), shares_executor()));
  BOOST_TEST(run_to_end(io, asio::make_strand(io), shares_executor()));
  declare_single_threaded(io);
  BOOST_TEST(run_to_end(io, io.get_executor(), shares_executor()));
}

BOOST_AUTO_TEST_CASE(no_later_call_waits_behind_what_was_left_on_a_strand) {
  const pipeline<timeout> api{timeout_options{.after = 1h}};
  const auto stuck = std::make_shared<gate>();
  std::stop_source stop;
  const auto blocks = owned(
      [](std::shared_ptr<gate> until, std::stop_source caller) -> asio::awaitable<int> {
        co_await after_a_turn();
        caller.request_stop();
        until->wait();
        co_return 1;
      },
      stuck, stop);
  const auto body = [&]() -> asio::awaitable<int> {
    const result<int> left = co_await api.async_run(blocks, stop.get_token());
    const result<int> next = co_await api.async_run(after_a_turn);
    stuck->open();
    co_return failed_with(left, errc::cancelled) ? *next : 0;
  };
  asio::io_context io;
  std::future<int> outcome = asio::co_spawn(io, body, asio::use_future);
  on_threads(2, [&](int) { io.run(); });
  BOOST_TEST(outcome.get() == 1);
}

BOOST_AUTO_TEST_CASE(a_task_that_an_awaitable_has_resumed_can_join_others_in_place) {
  const auto leaves_early = []() -> task<void> {
    context& ctx = co_await current_context();
    co_await after_a_turn();
    task_group group(ctx);
    group.start([]() -> task<void> { co_await pause_for(1h); }());
    throw std::range_error("early");
  };
  for (const bool is_declared : {false, true}) {
    asio::io_context io(1);
    if (is_declared) declare_single_threaded(io);
    BOOST_CHECK_THROW(run_to_end(io, io.get_executor(), async_wait(leaves_early())),
                      std::range_error);
  }
}

BOOST_AUTO_TEST_CASE(deadlines_still_fire_on_a_loop_that_has_run_out_of_work_before) {
  asio::io_context io;
  const auto hangs = [] { return pause_for(1h); };
  for (const time_span limit : {time_span(1h), time_span(5ms), time_span(20ms), time_span(5ms)}) {
    const pipeline<timeout> api{timeout_options{.after = limit}};
    BOOST_TEST(!failed_with(run_to_end(io, io.get_executor(), api.async_run(after_a_turn)),
                            errc::cancelled));
    if (limit == 1h) continue;
    BOOST_TEST(failed_with(run_to_end(io, io.get_executor(), api.async_run(hangs)), errc::timeout));
  }
}

BOOST_AUTO_TEST_CASE(a_handler_is_kept_in_its_own_allocators_memory_until_just_before_it_runs) {
  const pipeline<> api{clock.env()};
  int live = 0;
  int live_in_handler = -1;
  const auto handler = [&](const result<int>&) { live_in_handler = live; };
  api.async_run(taking(1ms, 1),
                asio::bind_allocator(counting_allocator<char>(&live),
                                     asio::bind_executor(clock.get_executor(), handler)));
  clock.advance(0ms);
  BOOST_TEST(live > 0);
  clock.run();
  BOOST_TEST(live_in_handler == 0);
}

BOOST_AUTO_TEST_SUITE_END()
