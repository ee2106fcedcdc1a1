#include "cache_rig.hpp"

BOOST_AUTO_TEST_SUITE(stale_values)

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_failure_does_not_make_a_stale_value_last_longer, Rig, cache_rigs,
                                 Rig) {
  const auto api = this->cached({.ttl = 5s, .stale_if_error = 5s});
  BOOST_TEST(this->text_of(this->call(api, this->at_once)) == "1 fresh");
  for (int second = 0; second < 12; ++second) {
    this->advance_to(second * 1s + 10ms);
    const char* const expected = second < 5 ? "1 cache" : second < 10 ? "1 stale" : "failure 1";
    BOOST_TEST(this->text_of(this->call(api, this->failing())) == expected);
  }
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(it_stands_in_for_joiners_and_deadlines_but_not_for_a_stop, Rig,
                                 cache_rigs, Rig) {
  const auto api = this->cached({.ttl = 1s, .stale_if_error = 1h});
  BOOST_TEST(this->call(api, this->at_once).ok());
  this->advance_to(2s);
  this->start(api, "k", this->failing(100ms));
  BOOST_TEST(this->text_of(this->call(api, never_called)) == "1 stale");
  BOOST_TEST(this->text_of(this->call(api, this->taking(1h, 2))) == "1 stale");

  caller& stopped = this->start(api, "k", this->taking(1h, 2));
  this->clock.advance(100ms);
  this->cancel(stopped);
  BOOST_TEST(stopped.failed_with(errc::cancelled));
  BOOST_TEST(this->text_of(this->call(api, this->taking(1ms, 2))) == "2 fresh");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_value_that_is_invalidated_during_the_load_is_not_served, Rig,
                                 cache_rigs, Rig) {
  const auto api = this->cached({.ttl = 1s, .stale_if_error = 1h});
  BOOST_TEST(this->call(api, this->at_once).ok());
  this->advance_to(2s);
  const caller& loading = this->start(api, "k", this->failing(100ms));
  this->clock.advance(50ms);
  api.async_invalidate("k", asio::bind_executor(this->clock.get_executor(), asio::detached));
  this->clock.run();
  BOOST_TEST(loading.failed_with(errc::operation_failed));
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(one_caller_refreshes_while_the_others_hit, Rig, cache_rigs, Rig) {
  const auto api = this->cached({.ttl = 10s, .refresh_after = 2s});
  BOOST_TEST(this->call(api, this->at_once).ok());
  this->advance_to(1900ms);
  BOOST_TEST(this->text_of(this->call(api, this->at_once)) == "1 cache");
  this->advance_to(3s);
  BOOST_TEST(this->text_of(this->call(api, this->failing())) == "1 cache");

  const caller& refresher = this->start(api, "k", this->taking(100ms, 7));
  const caller& other = this->start(api, "k", this->at_once);
  this->clock.advance(5ms);
  BOOST_TEST(this->text_of(other.outcome.value()) == "1 cache");
  this->clock.run();
  BOOST_TEST(this->text_of(*refresher.outcome) == "7 fresh");
  BOOST_TEST(this->text_of(this->call(api, this->at_once)) == "7 cache");
  BOOST_TEST(this->calls == 3);

  this->advance_to(14s);
  BOOST_TEST(this->text_of(this->call(api, this->failing())) == "failure 1");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(caches_with_and_without_dates_can_share_a_store, Rig, cache_rigs,
                                 Rig) {
  const auto plain = this->cached({.ttl = 1s});
  const auto lasting = this->cached({.ttl = 1s, .stale_if_error = 1h});
  BOOST_TEST(this->call(plain, this->at_once).ok());
  BOOST_TEST(this->text_of(this->call(lasting, this->at_once)) == "1 cache");
  this->advance_to(2s);
  BOOST_TEST(this->text_of(this->call(lasting, this->at_once)) == "2 fresh");
  this->advance_to(4s);
  BOOST_TEST(this->text_of(this->call(plain, this->failing())) == "failure 1");
  const auto brief = this->cached({.ttl = 1s, .stale_if_error = 500ms});
  BOOST_TEST(this->text_of(this->call(brief, this->failing())) == "failure 1");
}

BOOST_FIXTURE_TEST_CASE(jitter_spreads_expiries_and_never_lengthens_one, cache_rig<LruStore>) {
  const auto api = cached({.ttl = 100s, .ttl_jitter = 0.2});
  for (int key = 0; key < 200; ++key) start(api, std::to_string(key), at_once);
  const auto alive_at = [&](time_span time) {
    advance_to(time);
    int alive = 0;
    for (int key = 0; key < 200; ++key) alive += int{store->contains(std::to_string(key))};
    return alive;
  };
  BOOST_TEST(alive_at(80s) == 200);
  BOOST_TEST(std::abs(alive_at(90s) - 100) < 25);
  BOOST_TEST(alive_at(100s) == 0);
}

BOOST_FIXTURE_TEST_CASE(bad_options_are_named, cache_rig<LruStore>) {
  BOOST_TEST(refuses([&] { cached({.ttl = 1s, .stale_if_error = -1s}); }, "stale_if_error"));
  BOOST_TEST(refuses([&] { cached({.ttl = 1s, .refresh_after = 1s}); }, "less than ttl"));
  BOOST_TEST(refuses([&] { cached({.ttl = 1s, .ttl_jitter = 10}); }, "ttl_jitter"));
}

BOOST_AUTO_TEST_SUITE_END()
