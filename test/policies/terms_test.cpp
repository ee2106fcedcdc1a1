#include <set>

#include "cache_rig.hpp"

BOOST_FIXTURE_TEST_SUITE(terms_of_values, cache_rig<LruStore>)

BOOST_FIXTURE_TEST_CASE_TEMPLATE(keep_for_sets_a_shorter_or_a_longer_ttl, Rig, cache_rigs, Rig) {
  const auto api = this->cached({.ttl = 10s, .stale_if_error = 5s});
  std::ignore = this->call(api, this->keeping(1s), "brief");
  std::ignore = this->call(api, this->keeping(1h), "long");
  std::ignore = this->call(api, this->keeping(forever), "lasting");
  this->advance_to(2s);
  BOOST_TEST(this->text_of(this->call(api, this->failing(), "brief")) == "1 stale");
  this->advance_to(59min);
  BOOST_TEST(this->got(api, "long") == "2 cache");
  this->advance_to(61min);
  BOOST_TEST(this->got(api, "long") == "5 fresh");
  BOOST_TEST(this->got(api, "lasting") == "3 cache");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(zero_stores_nothing_and_drops_the_old_value, Rig, cache_rigs,
                                 Rig) {
  const auto api = this->cached({.ttl = 1s, .stale_if_error = 1h});
  for (const time_span none : {0s, -5s}) {
    std::ignore = this->got(api);
    this->clock.advance(2s);
    BOOST_TEST(this->call(api, this->keeping(none)).source() == source::fresh);
    BOOST_TEST(this->text_of(this->call(api, this->failing())) == "failure 1");
  }
}

BOOST_AUTO_TEST_CASE(only_the_attempt_that_gives_the_value_counts) {
  const pipeline<cache<LruStore>, steady_retry, hedge> api{
      cache_options{.ttl = 1h}, retry_options{.delay = 0ms}, hedge_options{10ms}, clock.env()};
  const auto sign = [](const call_info& info) {
    info.tag(std::to_string(info.attempt()));
    if (info.attempt() == 1) info.keep_for(1min);
  };
  // A retry; a hedge that wins; one that loses; and one that ends in the same tick as the first.
  const std::vector<std::vector<time_span>> scripts{
      {-1ms, 1ms}, {50ms, 1ms}, {12ms, 50ms}, {15ms, 5ms}};
  for (const std::vector<time_span>& spans : scripts) {
    api.clear();
    const int giver = *call(api, saying(sign, scripted(spans)));
    api.invalidate_tag(std::to_string(3 - giver));
    BOOST_TEST(call(api, failing()).value_or(0) == giver);
    clock.advance(2min);
    BOOST_TEST(call(api, failing()).ok() == (giver == 2));
    api.invalidate_tag(std::to_string(giver));
    BOOST_TEST(!call(api, failing()));
  }
}

BOOST_AUTO_TEST_CASE(an_attempt_that_was_left_behind_may_go_on_speaking) {
  const auto api = cached({.ttl = 1s, .stale_if_error = 1h});
  std::ignore = got(api);
  clock.advance(2s);
  int seen = 0;
  const auto stubborn = [](const call_info&) -> task<int> {
    co_await shielded(sleep_for(5s));
    co_return 0;
  };
  const auto speak = [&](const call_info& info) {
    seen = *info.previous<int>();
    info.keep_for(0s);
  };
  BOOST_TEST(text_of(api.run("k", owning(saying(speak, stubborn)))) == "1 stale");
  api.put("k", 7, {.ttl = 1h});
  clock.run();
  BOOST_TEST(seen == 1);
  BOOST_TEST(got(api) == "7 cache");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(previous_is_the_refreshing_or_stale_value, Rig, cache_rigs, Rig) {
  const auto api = this->cached({.ttl = 10s, .stale_if_error = 10s, .refresh_after = 5s});
  const pipeline<timeout> nested{timeout_options{1s}};
  const int_task one_more = [&](const call_info& info) -> task<int> {
    BOOST_TEST(info.previous<long>() == nullptr);
    const int_task inner = [](const call_info& own) -> task<int> {
      own.keep_for(0s);
      co_return own.previous<int>() != nullptr ? 100 : 1;
    };
    const result<int> step = co_await nested.as_task(inner);
    co_return *step + (info.previous<int>() != nullptr ? *info.previous<int>() : 0);
  };
  for (const auto& [pause, expected] : {std::pair(0s, 1), {6s, 2}, {15s, 3}, {21s, 1}}) {
    this->clock.advance(pause);
    BOOST_TEST(*this->call(api, one_more) == expected);
  }
}

using sync_rigs = std::tuple<cache_rig<LruStore>, cache_rig<MapStore>>;

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_tag_reaches_later_pipelines_and_stale_values, Rig, sync_rigs,
                                 Rig) {
  const cache_options options{.ttl = 1s, .stale_if_error = 1h};
  std::ignore = this->call(this->cached(options), this->tagging("t", this->at_once), "a");
  std::ignore = this->call(this->cached(options), this->tagging("u", this->at_once), "b");
  BOOST_TEST(this->got(this->cached(options), "a") == "1 cache");
  this->clock.advance(2s);
  this->cached({.ttl = 1min}).invalidate_tag("t");
  BOOST_TEST(this->text_of(this->call(this->cached(options), this->failing(), "a")) == "failure 1");
  BOOST_TEST(this->text_of(this->call(this->cached(options), this->failing(), "b")) == "2 stale");
}

BOOST_AUTO_TEST_CASE(a_tag_that_is_named_late_fences_the_load_and_its_later_joiners) {
  const auto api = cached({.ttl = 1h});
  const caller& leader = start(api, "k", tagging("t", taking(100ms, 1)));
  const caller& early = start(api, "k", never_called);
  const caller& unrelated = start(api, "other", tagging("u", taking(100ms, 5)));
  api.invalidate_tag("t");
  const caller& late = start(api, "k", tagging("t", taking(100ms, 2)));
  const caller& later_still = start(api, "k", tagging("t", taking(100ms, 2)));
  const caller& joins_unrelated = start(api, "other", never_called);
  clock.run();
  BOOST_TEST((leader.value() == 1 && early.value() == 1));
  BOOST_TEST((late.value() == 2 && later_still.value() == 2));
  BOOST_TEST((unrelated.value() == 5 && joins_unrelated.value() == 5));
  BOOST_TEST(calls == 3);
  BOOST_TEST(got(api) == "2 cache");
  BOOST_TEST(got(api, "other") == "5 cache");
}

BOOST_AUTO_TEST_CASE(steady_invalidations_of_a_tag_starve_nobody_and_cause_no_stampede) {
  const auto api = cached({.ttl = 1h});
  for (int step = 0; step < 200; ++step) {
    start(api, "k", tagging("t", taking(100ms, step)));
    api.invalidate_tag("t");
    clock.advance(10ms);
  }
  clock.run();
  for (std::size_t step = 0; step < callers.size(); ++step) {
    BOOST_TEST(callers[step].outcome->ok());
    BOOST_TEST(callers[step].ended_at_ms <= static_cast<double>(step) * 10 + 200);
  }
  BOOST_TEST(calls <= 21);
}

BOOST_AUTO_TEST_CASE(other_tags_neither_remove_a_value_nor_bring_one_back) {
  const auto api = cached({.ttl = 1h});
  api.put("kept", 1, {.tags = {"kept"}});
  api.put("gone", 2, {.tags = {"gone"}});
  api.invalidate_tag("gone");
  for (int n = 0; n < 20'000; ++n) api.invalidate_tag(std::to_string(n));
  api.put("successor", 3, {.tags = {"gone"}});
  BOOST_TEST(got(api, "kept") == "1 cache");
  BOOST_TEST(got(api, "gone") == "1 fresh");
  BOOST_TEST(got(api, "successor") == "3 cache");
}

BOOST_AUTO_TEST_CASE(bad_tags_are_refused) {
  const auto api = cached({.ttl = 1h});
  BOOST_TEST(refuses([&] { api.invalidate_tag(""); }, "a tag must be 1 to 4096 bytes"));
  BOOST_TEST(refuses([&] { api.put("k", 1, {.tags = {std::string(4097, 't')}}); }, "4097 bytes"));
  const auto too_many = [](const call_info& info) {
    for (std::size_t n = 0; n <= max_tags; ++n) info.tag(std::to_string(n));
  };
  BOOST_TEST(text_of(call(api, saying(too_many, at_once))).find("at most 1024") !=
             std::string::npos);
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(put_outlasts_a_slow_load, Rig, cache_rigs, Rig) {
  const auto api = this->cached({.ttl = 10s});
  const caller& slow = this->start(api, "k", this->taking(500ms, 1));
  this->clock.advance(100ms);
  const auto store_newer = [&]() -> asio::awaitable<void> {
    const result<void> stored = co_await api.async_put("k", 2);
    BOOST_TEST(stored.ok());
  };
  this->run(store_newer());
  BOOST_TEST(slow.value() == 1);
  BOOST_TEST(this->got(api) == "2 cache");
  this->advance_to(11s);
  BOOST_TEST(this->got(api) == "2 fresh");
}

BOOST_AUTO_TEST_CASE(put_keeps_a_literal_as_a_string) {
  cached({.ttl = 1h}).put("k", "text");
  BOOST_TEST(store->get<std::string>("k").value() == "text");
}

BOOST_AUTO_TEST_CASE(an_any_pipeline_puts_and_tags_or_says_that_it_cannot) {
  const any_pipeline<int> api = cached({.ttl = 1h});
  BOOST_TEST(api.put("k", 7, {.tags = {"t"}}).ok());
  BOOST_TEST(text_of(api.run("k", at_once)) == "7 cache");
  BOOST_TEST(api.invalidate_tag("t").ok());
  BOOST_TEST(text_of(api.run("k", at_once)) == "1 fresh");
  const any_pipeline<int> bare = pipeline<>();
  BOOST_TEST(refuses([&] { std::ignore = bare.put("k", 7); }, "one with a cache"));
  BOOST_TEST(refuses([&] { std::ignore = bare.invalidate_tag("t"); }, "keeps tags"));
}

BOOST_AUTO_TEST_CASE(the_parts_of_a_key_cannot_run_together) {
  BOOST_TEST(make_key("user", 42, std::string("ann"), true, 'c', source::stale, 0.5) ==
             "user:42:ann:true:c:2:0.5");
  const strings parts{"", ":", "%", "%3A", "a", "a:", ":a", "%25"};
  std::set<std::string> keys;
  for (const std::string& first : parts) {
    keys.insert(make_key(first));
    for (const std::string& second : parts) {
      keys.insert(make_key(first, second));
      for (const std::string& third : parts) keys.insert(make_key(first, second, third));
    }
  }
  BOOST_TEST(keys.size() == 8U + 64U + 512U);
  BOOST_TEST(!keys.contains(""));
  BOOST_TEST(refuses([] { make_key(static_cast<const char*>(nullptr)); }, "a part of a key"));
}

BOOST_AUTO_TEST_SUITE_END()
