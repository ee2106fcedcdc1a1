#include "cache_rig.hpp"

namespace {

const cache_options in_background{.ttl = 10s, .refresh_after = 5s, .refresh_in_background = true};

std::optional<time_span> for_a_minute(const failure&) { return 1min; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(refreshes, cache_rig<LruStore>)

BOOST_FIXTURE_TEST_CASE_TEMPLATE(nobody_waits_for_an_owned_refresh, Rig, cache_rigs, Rig) {
  const auto api = this->cached(in_background);
  std::ignore = this->got(api);
  this->advance_to(6s);
  for (int n = 0; n < 20; ++n) {
    BOOST_TEST(this->text_of(api.run("k", owning(this->taking(500ms, 7)))) == "1 cache");
  }
  BOOST_TEST(this->now_ms() < 6100);
  BOOST_TEST(!drain(0s));
  this->clock.run();
  BOOST_TEST(drain(0s));
  BOOST_TEST(this->calls == 2);
  BOOST_TEST(this->got(api) == "7 cache");
}

BOOST_AUTO_TEST_CASE(a_borrowed_refresh_makes_its_caller_wait) {
  const auto api = cached(in_background);
  std::ignore = got(api);
  advance_to(6s);
  BOOST_TEST(text_of(call(api, taking(500ms, 7))) == "7 fresh");
}

BOOST_AUTO_TEST_CASE(it_has_the_inner_policies_the_values_and_the_deadlines_length) {
  std::vector<double> time_left;
  const int_task op = [&](const call_info& info) -> task<int> {
    time_left.push_back(in_ms(info.remaining()));
    BOOST_TEST((*info.get<char>() == 'v' && *info.previous<int>() == 1 && info.key() == "k"));
    co_await sleep_for(300ms);
    throw std::runtime_error("down");
  };
  {
    const pipeline<observe, total_timeout, cache<LruStore>, steady_retry> api{
        logging(), total_timeout_options{1s}, in_background,
        retry_options{.attempts = 9, .delay = 100ms}, clock.env()};
    api.put("k", 1);
    advance_to(6s);
    std::stop_source stop;
    BOOST_TEST(*api.run("k", owning(op), {.stop = stop.get_token(), .values = {'v'}}) == 1);
    stop.request_stop();
  }
  clock.run();
  BOOST_TEST(time_left == std::vector({1000.0, 600.0, 200.0}), each_one);
  BOOST_TEST(log == strings({"hit", "outcome", "attempt", "retry", "attempt", "retry", "attempt",
                             "refresh_failure"}),
             each_one);
}

BOOST_AUTO_TEST_CASE(it_is_fenced_before_it_has_begun_and_while_it_runs) {
  const auto api = cached(in_background);
  const std::vector<std::pair<std::function<void()>, int>> changes{
      {[&] { api.invalidate("k"); }, 0},
      {[&] { api.clear(); }, 0},
      {[&] { api.invalidate_tag("t"); }, 0},
      {[&] { api.put("k", 9); }, 9}};
  for (const bool has_begun : {false, true}) {
    for (const auto& [change, expected] : changes) {
      api.put("k", 1, {.tags = {"t"}});
      clock.advance(6s);
      BOOST_TEST(*api.run("k", owning(tagging("t", taking(500ms, 7)))) == 1);
      if (has_begun) clock.advance(100ms);
      change();
      clock.run();
      BOOST_TEST(call(api, failing()).value_or(0) == expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(drain_waits_for_a_function_on_a_worker) {
  const pipeline<cache<LruStore>> api{
      cache_options{.ttl = 1h, .refresh_after = 1ns, .refresh_in_background = true}};
  api.put("k", 1);
  const auto held = std::make_shared<gate>();
  const auto load = [](const std::shared_ptr<gate>& until) { return until->wait(), 2; };
  BOOST_TEST(*api.run("k", owned(load, held)) == 1);
  held->open();
  BOOST_TEST(drain(1min));
  BOOST_TEST(held.use_count() == 1);
  BOOST_TEST(api.store()->get<stored_entry<int>>("k").value().value == 2);
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_pause_spares_an_upstream_that_is_down, Rig, cache_rigs, Rig) {
  for (const bool is_behind : {false, true}) {
    const auto api = this->cached({.ttl = 10s,
                                   .stale_if_error = 1min,
                                   .refresh_after = 5s,
                                   .refresh_in_background = is_behind,
                                   .refresh_retry_after = 2s});
    const std::string key = is_behind ? "behind" : "awaited";
    const int value = *this->call(api, this->at_once, key);
    this->clock.advance(5s);
    this->calls = 0;
    for (int step = 0; step < 200; ++step) {
      BOOST_TEST(*api.run(key, owning(this->failing())) == value);
      this->clock.advance(100ms);
    }
    BOOST_TEST((this->calls == 10 || this->calls == 11));
    this->clock.advance(2s);
    BOOST_TEST(this->call(api, this->at_once, key).source() == source::fresh);
  }
}

BOOST_AUTO_TEST_CASE(a_deadline_starts_a_pause_but_no_stop_does_and_none_outlasts_the_value) {
  const auto api = cached({.ttl = 10s, .refresh_after = 5s, .refresh_retry_after = 1h});
  api.put("k", 1);
  advance_to(6s);
  cancel(start(api, "k", taking(1min, 2)));
  BOOST_TEST(text_of(call(api, taking(1min, 2))) == "1 cache");
  BOOST_TEST(text_of(call(api, taking(1min, 2))) == "1 cache");
  BOOST_TEST(calls == 2);
  advance_to(10s);
  BOOST_TEST(got(api) == "3 fresh");
  advance_to(16s);
  BOOST_TEST(got(api) == "4 fresh");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(chosen_failures_are_kept_for_their_time, Rig, cache_rigs, Rig) {
  const auto not_found = [](const failure& error) {
    return error.code() == errc::not_found ? 5s : 0s;
  };
  const auto api = this->cached({.ttl = 1h, .failure_ttl = not_found});
  const int_task missing = [](const call_info&) -> task<int> { failure(errc::not_found).raise(); };
  BOOST_TEST(this->text_of(this->call(api, this->failing())) == "failure 1");
  BOOST_TEST(this->call(api, missing).attempts() == 1);
  const result<int> again = this->call(api, never_called);
  BOOST_TEST(failed_with(again, errc::not_found));
  BOOST_TEST((again.attempts() == 0 && again.source() == source::cache));
  this->clock.advance(5s);
  BOOST_TEST(this->got(api) == "2 fresh");
}

BOOST_AUTO_TEST_CASE(a_kept_failure_is_removed_and_fenced_like_a_value) {
  const auto api = cached({.ttl = 1h, .failure_ttl = for_a_minute});
  const std::vector<std::function<void()>> changes{
      [&] { api.invalidate("k"); }, [&] { api.clear(); }, [&] { api.invalidate_tag("t"); },
      [&] { api.put("k", 9); }};
  for (const bool has_ended : {false, true}) {
    for (const auto& change : changes) {
      api.clear();
      start(api, "k", tagging("t", failing(100ms)));
      if (has_ended) clock.run();
      if (has_ended) BOOST_TEST(got(api) == "failure 1");
      change();
      clock.run();
      BOOST_TEST(call(api, at_once).ok());
    }
  }
}

BOOST_AUTO_TEST_CASE(no_stop_or_rejection_is_kept_nor_what_would_hide_a_stale_value) {
  const auto api = cached({.ttl = 1s, .stale_if_error = 10s, .failure_ttl = for_a_minute});
  for (const errc code :
       {errc::cancelled, errc::circuit_open, errc::rate_limited, errc::bulkhead_full}) {
    std::ignore = call(api, [code](const call_info&) -> task<int> { failure(code).raise(); });
  }
  cancel(start(api, "k", taking(1min, 0)));
  BOOST_TEST(failed_with(call(api, taking(1min, 0)), errc::total_timeout));
  BOOST_TEST(got(api) == "3 fresh");
  clock.advance(2s);
  BOOST_TEST(text_of(call(api, failing())) == "3 stale");
  clock.advance(10s);
  BOOST_TEST(got(api) == "5 fresh");
}

BOOST_AUTO_TEST_CASE(another_pipelines_success_ends_a_kept_failure) {
  const auto api = cached({.ttl = 1h, .failure_ttl = for_a_minute});
  std::ignore = call(api, failing());
  BOOST_TEST(got(cached({.ttl = 1s})) == "2 fresh");
  clock.advance(2s);
  BOOST_TEST(got(api) == "3 fresh");
}

BOOST_AUTO_TEST_CASE(refreshes_leave_half_of_the_workers_to_calls) {
  const pipeline<cache<LruStore>> api{
      cache_options{.ttl = 1h, .refresh_after = 1ns, .refresh_in_background = true}};
  const std::size_t usual = max_workers();
  set_max_workers(4);
  const auto held = std::make_shared<gate>();
  const auto load = [](const std::shared_ptr<gate>& until) { return until->wait(), 2; };
  for (const char* key : {"a", "b", "c", "d", "e"}) {
    api.put(key, 1);
    BOOST_TEST(*api.run(key, owned(load, held)) == 1);
  }
  wait_until([&] { return held.use_count() <= 5; });  // Two refreshes, and their two attempts.
  BOOST_TEST(api.run("miss", [] { return 3; }, {.within = 1min}).value_or(0) == 3);
  held->open();
  BOOST_TEST(drain(1min));
  set_max_workers(usual);
}

BOOST_AUTO_TEST_CASE(only_so_many_failures_are_kept) {
  const auto api = cached({.ttl = 1h, .failure_ttl = for_a_minute});
  const auto missing = [](const call_info&) -> result<int> { return failure(errc::not_found); };
  for (std::size_t n = 0; n <= 10'000U; ++n) std::ignore = api.run(std::to_string(n), missing);
  BOOST_TEST(got(api, "1") == "not found");
  BOOST_TEST(got(api, "0") == "1 fresh");
}

BOOST_AUTO_TEST_CASE(cache_options_may_be_a_temporary_of_a_constructor_in_co_await) {
  const auto other =
      cached({.ttl = 1h});  // A kept failure lasts while a pipeline on its store does.
  const auto witness = std::make_shared<int>();
  const auto rule = [witness](const failure&) { return 1min; };
  const int_task op = failing();
  const auto body = [&]() -> asio::awaitable<void> {
    for (int n = 0; n < 2; ++n) {
      const result<int> outcome =
          co_await pipeline<cache<LruStore>>(cache_options{.ttl = 1s, .failure_ttl = rule}, store,
                                             clock.env())
              .async_run("k", op);
      BOOST_TEST(!outcome);
    }
  };
  run(body());
  BOOST_TEST(calls == 1);
  BOOST_TEST(witness.use_count() == 2);
}

BOOST_AUTO_TEST_SUITE_END()
