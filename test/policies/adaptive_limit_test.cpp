#include "open_load.hpp"

namespace {

struct saturation_rig : load_rig {
  task<int> serve(double noise) {
    const double slowdown = std::max(1.0, ++in_flight / capacity);
    const bool is_refused = refuses_excess && slowdown > 1;
    const bool has_slept =
        co_await try_sleep_for(is_refused ? unloaded / 100.0 : unloaded * slowdown * noise);
    --in_flight;
    if (is_refused || !has_slept) throw std::runtime_error("overloaded");
    co_return 1;
  }

  time_span gap_at(double load) const { return unloaded / capacity / load; }

  /// After `settling`, for 20 times the latency.
  void check_capacity_is_used(time_span settling, double least = 0.85) {
    drive(api, upstream, settling, gap_at(10));
    load_tally seen = drive(api, upstream, 20 * unloaded, gap_at(10));
    BOOST_TEST_INFO_SCOPE("capacity " << capacity << ", latency " << in_ms(unloaded) << " ms");
    BOOST_TEST(static_cast<double>(seen.latencies.size()) >= least * 20 * capacity);
    BOOST_TEST(in_ms(seen.percentile(0.99)) <= 3 * in_ms(unloaded));
  }

  double capacity = 5;
  time_span unloaded = 1s;
  bool refuses_excess = false;
  const int_task upstream = [this](const call_info&) {
    return serve(0.9 + 0.2 * random.fraction());
  };
  const adaptive_limit limiter;
  any_pipeline<int> api = pipeline<adaptive_limit>{limiter, clock.env()};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(adaptive_limits, saturation_rig)

BOOST_AUTO_TEST_CASE(it_follows_the_capacity_and_the_latency_within_a_minute) {
  check_capacity_is_used(1min);
  capacity *= 8;
  check_capacity_is_used(1min);
  capacity /= 8;
  check_capacity_is_used(1min);
  unloaded *= 2;
  check_capacity_is_used(1min);
}

BOOST_AUTO_TEST_CASE(it_suits_an_upstream_of_a_millisecond_too) {
  unloaded = 1ms;
  capacity = 8;
  check_capacity_is_used(200ms);
  unloaded = 2ms;
  check_capacity_is_used(400ms);
}

BOOST_AUTO_TEST_CASE(it_finds_a_capacity_that_shows_only_as_timeouts_or_refusals) {
  api = pipeline<adaptive_limit, timeout>{limiter, timeout_options{2s}, clock.env()};
  check_capacity_is_used(1min);
  refuses_excess = true;
  capacity = 8;
  check_capacity_is_used(30s, 0.75);
  BOOST_TEST(limiter.limit() <= 3 * capacity);
}

BOOST_AUTO_TEST_CASE(a_collapse_is_found_though_timeouts_keep_the_calls_below_the_limit) {
  unloaded = 50ms;
  capacity = 40;
  api = pipeline<adaptive_limit, timeout>{limiter, timeout_options{200ms}, clock.env()};
  BOOST_TEST(drive(api, upstream, 5s, 2ms).success_rate() > 0.95);
  capacity = 5;
  drive(api, upstream, 5s, 2ms);
  BOOST_TEST(drive(api, upstream, 2s, 2ms).latencies.size() >= 170U);
}

BOOST_AUTO_TEST_CASE(the_old_limit_returns_after_a_hang) {
  capacity = 1000;
  api = pipeline<adaptive_limit, timeout>{limiter, timeout_options{3s}, clock.env()};
  drive(api, upstream, 20s, 20ms);
  drive(api, taking(1h, 0), 1min, 20ms);
  BOOST_TEST(limiter.limit() == 1);
  drive(api, upstream, 15s, 20ms);
  BOOST_TEST(drive(api, upstream, 5s, 20ms).success_rate() == 1);
}

BOOST_AUTO_TEST_CASE(noise_steady_failures_and_hurried_callers_throttle_nothing) {
  unloaded = 20ms;
  capacity = 1e6;
  int refused = 0;
  api = pipeline<observe, adaptive_limit>{
      observe_options{on_events([&](const rejection_event&) { ++refused; })}, limiter, clock.env()};
  const int_task noisy = [this](const call_info&) -> task<int> {
    const int value = co_await serve(-std::log(1 - random.fraction()));
    if (random() % 4 == 0) throw std::runtime_error("no such user");
    co_return value;
  };
  const auto some_hurried = [this] {
    return call_options{random() % 8 == 0 ? time_span(1ms) : forever};
  };
  drive(api, noisy, 100 * unloaded, unloaded / 50, some_hurried);
  refused = 0;
  drive(api, noisy, 200 * unloaded, unloaded / 50, some_hurried);
  BOOST_TEST(refused == 0);
}

BOOST_AUTO_TEST_CASE(a_light_load_is_let_be_and_keeps_the_limit_from_growing_without_end) {
  capacity = 100;
  for (const time_span latency : {10ms, 100ms, 5ms}) {
    unloaded = latency;
    BOOST_TEST(drive(api, upstream, 10s, 20ms).success_rate() == 1);
  }
  BOOST_TEST((limiter.limit() >= 32 && limiter.limit() < 100));
}

BOOST_AUTO_TEST_CASE(low_priority_is_shed_first) {
  const auto mixed = [this] {
    return call_options{.values = {random() % 25 == 0 ? priority::high : priority::low}};
  };
  std::array<int, 2> high{};
  const auto count = [&](const any_event& event) {
    const auto* const outcome = event.as<outcome_event>();
    if (outcome != nullptr && *event.get<priority>() == priority::high)
      ++high.at(outcome->error != nullptr ? 1 : 0);
  };
  capacity = 10;
  for (const bool is_fixed : {false, true}) {
    api = pipeline<observe, adaptive_limit>{observe_options{count}, limiter, clock.env()};
    if (is_fixed)
      api = pipeline<observe, bulkhead>{observe_options{count}, bulkhead_options{10}, clock.env()};
    drive(api, upstream, 40s, gap_at(10), mixed);
    high = {};
    BOOST_TEST(drive(api, upstream, 40s, gap_at(10), mixed).success_rate() < 0.12);
    BOOST_TEST(high[0] > 100);
    BOOST_TEST(high[1] * 20 < high[0]);
    clock.run();
  }
}

BOOST_AUTO_TEST_CASE(a_full_queue_sheds_its_least_and_newest_and_serves_by_priority) {
  const pipeline<bulkhead> narrow{bulkhead_options{1, 3}, clock.env()};
  for (const priority level : {priority::critical, priority::low, priority::low, priority::normal,
                               priority::high, priority::low, priority::normal}) {
    const call_options options{.values = {level}};
    narrow.async_run(taking(10ms, 1), options, into(callers.emplace_back()));
    clock.advance(0ms);
  }
  clock.run();
  std::vector<double> ends;
  ends.reserve(callers.size());
  for (const caller& each : callers)
    ends.push_back(each.failed_with(errc::bulkhead_full) ? -1 : each.ended_at_ms);
  BOOST_TEST(ends == std::vector<double>({10, -1, -1, 30, 20, -1, 40}), each_one);
}

BOOST_AUTO_TEST_CASE(a_call_that_outranks_the_holder_it_is_inside_is_refused_and_does_not_hang) {
  const pipeline<bulkhead> narrow{bulkhead_options{1}, clock.env()};
  const int_task outer = [&](const call_info&) -> task<int> {
    const call_options urgent{.values = {priority::high}};
    const result<int> inner = co_await narrow.as_task(at_once, urgent);
    co_return failed_with(inner, errc::bulkhead_full) ? 7 : 0;
  };
  for (int n = 0; n < 2; ++n) BOOST_TEST(*call(narrow, outer) == 7);
}

BOOST_AUTO_TEST_CASE(it_tells_of_its_size_and_takes_new_bounds) {
  const pipeline<observe, adaptive_limit> watched{logging(), limiter, clock.env()};
  drive(watched, upstream, 40s, gap_at(3));
  BOOST_TEST(std::ranges::count(log, "limit_change:down") > 0);
  watched.update(adaptive_limit_options{.min_limit = 50, .max_limit = 60});
  double size = 0;
  watched.read_gauges(
      [&](const gauge& each) { size += each.name == "adaptive_limit_size" ? each.value : 0; });
  BOOST_TEST((size == 50 && limiter.limit() == 50));
  BOOST_TEST(watched.describe().find("adaptive_limit.max_limit = 60") != std::string::npos);
  BOOST_TEST(
      refuses([] { adaptive_limit({.min_limit = 5, .max_limit = 4}); }, "at least min_limit"));
}

BOOST_AUTO_TEST_CASE(limiters_that_share_an_upstream_keep_its_queue_short_and_all_get_a_part) {
  struct fleet {
    int size;
    time_span timeout;
    time_span between_starts;
  };
  unloaded = 400ms;
  capacity = 8;
  for (const fleet& given : {fleet{4, 2s, 0s}, fleet{4, forever, 10s}, fleet{10, 2s, 3s}}) {
    // Its workers take calls in order, and finish even those whose callers have gone.
    std::vector<time_point> free_at(static_cast<std::size_t>(capacity));
    const int_task queueing = [&](const call_info&) {
      time_point& first = *std::ranges::min_element(free_at);
      first = std::max(first, clock.now()) + time_span(unloaded * (0.9 + 0.2 * random.fraction()));
      return attempt_taking(first - clock.now(), 1);
    };
    std::deque<any_pipeline<int>> processes;
    std::vector<int> served(static_cast<std::size_t>(given.size));
    for (int n = 0; n < given.size; ++n) {
      processes.emplace_back(
          pipeline<adaptive_limit, timeout>{timeout_options{given.timeout}, clock.env()});
    }
    const time_point began = clock.now();
    const int_task through_any = [&](const call_info&) -> task<int> {
      const std::size_t who = random() % processes.size();
      const bool has_started = clock.now() - began >= static_cast<int>(who) * given.between_starts;
      if (!has_started) throw std::runtime_error("not started");
      const result<int> got = co_await processes[who].as_task(queueing);
      served[who] += int{got.ok()};
      co_return got.value();
    };
    const any_pipeline<int> callers_of_all =
        pipeline<timeout>{timeout_options{forever}, clock.env()};

    drive(callers_of_all, through_any, 4min, gap_at(2));
    std::ranges::fill(served, 0);
    load_tally seen = drive(callers_of_all, through_any, 2min, gap_at(2));
    BOOST_TEST_INFO_SCOPE(given.size << " limiters, timeout " << in_ms(given.timeout) << " ms");
    constexpr int possible = 2400;
    BOOST_TEST(seen.latencies.size() >= 0.85 * possible);
    BOOST_TEST(in_ms(seen.percentile(0.99)) <= 3 * in_ms(unloaded));
    BOOST_TEST(std::ranges::min(served) >= possible / given.size / 3);
    clock.run();
  }
}

BOOST_AUTO_TEST_CASE(a_probe_ends_though_calls_that_hang_hold_all_of_its_permits) {
  capacity = 10;
  drive(api, upstream, 3s, gap_at(0.5));
  for (int n = 0; n < 3; ++n) start(api, "k", taking(1h, 0));
  check_capacity_is_used(2min, 0.75);
}

BOOST_AUTO_TEST_SUITE_END()
