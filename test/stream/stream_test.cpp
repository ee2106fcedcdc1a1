#include <holdfast/stream.hpp>

#include "support/real.hpp"

namespace {

/// 1, 2, ... `count`, each after `pause`; `held` shows whether the body lives.
stream<int> counting(int count, time_span pause = {}, std::shared_ptr<int> held = {}) {
  for (int n = 1; n <= count; ++n) {
    if (pause > 0ms) co_await sleep_for(pause);
    if (held) *held = n;
    co_yield n;
  }
}

bool is_cancelled(const failure_error& error) { return error.code() == errc::cancelled; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(streams, rig)

BOOST_AUTO_TEST_CASE(nothing_runs_until_it_is_pulled) {
  const auto made = std::make_shared<int>(0);
  auto items = with_environment(clock.env(), counting(2, 1s, made));
  BOOST_TEST(*made == 0);
  BOOST_TEST(items.wait_next().value() == 1);
  clock.advance(1min);
  BOOST_TEST(*made == 1);
  BOOST_TEST(items.wait_next().value() == 2);
  BOOST_TEST(!items.wait_next());
  BOOST_TEST(!items.wait_next());
  BOOST_TEST(now_ms() == 62'000);
}

BOOST_AUTO_TEST_CASE(an_asio_coroutine_pulls_items_and_then_the_error) {
  const auto source = []() -> stream<std::unique_ptr<int>> {
    const int value = co_await []() -> asio::awaitable<int> { co_return 7; }();
    co_yield std::make_unique<int>(value);
    throw std::range_error("broken");
  };
  const auto body = [&]() -> asio::awaitable<void> {
    auto items = source();
    const auto first = co_await items.next();
    BOOST_TEST(*first.value() == 7);
    std::string error;
    try {
      co_await items.async_next();
    } catch (const std::range_error& thrown) {
      error = thrown.what();
    }
    BOOST_TEST(error == "broken");
    const auto after = co_await items.next();
    BOOST_TEST(!after);
  };
  run(body());
}

BOOST_AUTO_TEST_CASE(a_million_ready_items_do_not_grow_the_stack) {
  const auto count = []() -> task<int> {
    auto items = counting(1'000'000);
    for (int last = 0;;) {
      const std::optional<int> item = co_await items.next();
      if (!item) co_return last;
      last = *item;
    }
  };
  BOOST_TEST(sync_wait(count()) == 1'000'000);
}

BOOST_AUTO_TEST_CASE(stopping_or_destroying_it_cleans_up_the_source) {
  const auto held = std::make_shared<int>();
  BOOST_TEST(counting(5, {}, held).wait_next().value() == 1);
  BOOST_TEST(held.use_count() == 1);

  std::stop_source stop;
  auto items = with_stop(stop.get_token(), counting(5, {}, held));
  items.wait_next();
  stop.request_stop();
  BOOST_TEST(held.use_count() == 1);
  BOOST_CHECK_EXCEPTION(items.wait_next(), failure_error, is_cancelled);
}

BOOST_AUTO_TEST_CASE(so_does_destroying_it_while_a_pull_hangs) {
  const auto held = std::make_shared<int>();
  auto items = with_environment(clock.env(), counting(5, 1h, held));
  std::vector<failure> errors;
  const auto keep = asio::bind_executor(clock.get_executor(),
                                        [&](const std::exception_ptr& thrown, std::optional<int>) {
                                          errors.push_back(fail(thrown));
                                        });
  items.async_next(keep);
  items.async_next(keep);
  clock.advance(1s);
  items = {};
  clock.advance(0s);
  BOOST_TEST(held.use_count() == 1);
  BOOST_TEST(errors.at(0).message() == "holdfast: a stream's next() is awaited twice at once");
  BOOST_TEST(errors.at(1).code() == errc::cancelled);
}

BOOST_AUTO_TEST_CASE(a_stopped_source_that_returns_is_not_taken_for_a_normal_end) {
  std::stop_source stop;
  const auto source = [&]() -> stream<int> {
    stop.request_stop();
    const bool slept = co_await try_sleep_for(1h);
    if (slept) co_yield 1;
  };
  auto stopped = source();
  BOOST_CHECK_EXCEPTION(stopped.wait_next(stop.get_token()), failure_error, is_cancelled);
  BOOST_CHECK_EXCEPTION(stopped.wait_next(), failure_error, is_cancelled);

  auto untouched = counting(1);
  BOOST_CHECK_EXCEPTION(untouched.wait_next(stop.get_token()), failure_error, is_cancelled);
  BOOST_TEST(untouched.wait_next().value() == 1);
}

BOOST_AUTO_TEST_CASE(another_thread_may_stop_it_at_any_moment) {
  for (int round = 0; round < 200; ++round) {
    const auto held = std::make_shared<int>();
    auto items = counting(std::numeric_limits<int>::max(), round % 2 * 10us, held);
    std::jthread stopper([&] { items.stop(); });
    BOOST_CHECK_EXCEPTION(while (items.wait_next()){}, failure_error, is_cancelled);
    stopper.join();
    BOOST_TEST(held.use_count() == 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()
