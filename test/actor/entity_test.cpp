#include <cmath>
#include <numeric>

#include "entity_rig.hpp"

BOOST_FIXTURE_TEST_SUITE(entity_families, entity_rig)

BOOST_AUTO_TEST_CASE(an_entity_starts_on_demand_stops_when_idle_and_starts_again) {
  const auto log = [&](const any_value& state, const actor_context<>& ctx) {
    stopped.push_back(ctx.name() + '=' + std::to_string(*state.as<int>()));
  };
  const counters family = open(actors, {.shutdown_after = 1s, .after_stop = log});
  const planner kept = family["a"];
  BOOST_TEST((family.live() == 0U && kept == family["a"]));
  BOOST_TEST(count_of(kept, 2).value() == 2);
  BOOST_TEST(count_of(family["b"], 5).value() == 5);
  BOOST_TEST(family.live() == 2U);
  clock.run();
  BOOST_TEST((family.live() == 0U && kept.has_stopped() && now_ms() == 1000));
  BOOST_TEST(count_of(kept, 1).value() == 3);

  dispatch(kept, add{1, 1s});
  stop(kept);
  dispatch(kept, add{1});
  clock.run();
  BOOST_TEST(stopped.front() == "a=2");
  BOOST_TEST(stopped.back() == "a=5");
  BOOST_TEST(dead.empty());
}

BOOST_AUTO_TEST_CASE(the_one_that_has_been_idle_longest_makes_room_and_a_busy_one_does_not) {
  const counters family = open(actors, {.max_live = 3});
  dispatch(family["busy"], add{1, 1min});
  for (const char* id : {"a", "b", "a", "c"}) BOOST_TEST(count_of(family[id], 1).ok());
  clock.advance(0s);
  BOOST_TEST((family["b"].has_stopped() && !family["a"].has_stopped()));
  BOOST_TEST((family.live() == 3U && now_ms() == 0));
}

BOOST_AUTO_TEST_CASE(under_steady_arrivals_a_newcomer_gets_a_turn_and_the_others_lose_nothing) {
  const counters family = open(actors, {.max_live = 2});
  caller* newcomer = nullptr;
  for (int n = 1; n <= 300; ++n) {
    for (const char* id : {"a", "b"}) dispatch(family[id], add{n, 11ms});
    if (n == 20) newcomer = &start_query(family["c"], {1});
    clock.advance(10ms);
    BOOST_REQUIRE(family.live() <= 2U);
  }
  BOOST_TEST((newcomer->value() == 1 && newcomer->ended_at_ms < 300));
  clock.run();
  std::vector<int> sent(300);
  std::iota(sent.begin(), sent.end(), 1);
  BOOST_TEST((stored("a") == sent && stored("b") == sent));
}

BOOST_AUTO_TEST_CASE(beyond_max_waiting_a_dispatch_is_refused_and_a_send_waits) {
  const counters family = open(actors, {.max_live = 1, .max_waiting = 1});
  BOOST_TEST(dispatch(family["live"], add{1, 1s}));
  BOOST_TEST(dispatch(family["waits"], add{1, 1s}));
  BOOST_TEST(dispatch(family["waits"], add{1}));
  BOOST_TEST(failed_with(count_of(family["refused"], 1), errc::mailbox_full));
  BOOST_TEST(wait_send(family["patient"], add{1}).ok());
  BOOST_TEST(now_ms() == 2000);
  clock.run();
  BOOST_TEST((stored("waits").size() == 2U && stored("patient").size() == 1U));
}

BOOST_AUTO_TEST_CASE(an_entity_that_nobody_refers_to_holds_no_memory_between_its_lives) {
  // Each entity's cell, and each state, has a copy of this.
  const auto counted = std::make_shared<int>();
  const counters family = open(actors, {.max_live = 10, .after_stop = [counted](auto&&...) {}});
  const long before = counted.use_count();
  for (int id = 0; id < 500; ++id) BOOST_REQUIRE(sum_of(family[std::to_string(id)]).ok());
  BOOST_TEST(counted.use_count() == before + 10);
  clock.run();
  BOOST_TEST(counted.use_count() == before);
}

BOOST_AUTO_TEST_CASE(it_outlives_commands_that_throw_and_an_outage_of_any_length) {
  const counters family = open(actors, {.name = "counters"});
  BOOST_TEST(count_of(family["live"], 1).ok());
  for (int n = 0; n < 30; ++n)
    BOOST_TEST(mentions(count_of(family["live"], -1).error(), "negative"));
  BOOST_TEST(crashes.front() == "/counters/live resume");
  events->is_down = true;
  for (int n = 0; n < 100; ++n) {
    for (const char* id : {"live", "cold"}) {
      BOOST_TEST(failed_with(count_of(family[id], 1), errc::journal_failed));
    }
    clock.advance(3s);
  }
  events->is_down = false;
  const double end = now_ms();
  BOOST_TEST(count_of(family["live"], 1).value() == 2);
  BOOST_TEST(count_of(family["cold"], 1).value() == 1);
  BOOST_TEST(now_ms() == end);

  events->answers_to_lose = 1;
  BOOST_TEST(failed_with(count_of(family["live"], 10), errc::journal_failed));
  BOOST_TEST(sum_of(family["live"]).value() == 12);
}

BOOST_AUTO_TEST_CASE(after_a_conflict_it_reads_again_and_decides_again) {
  const counters here = open(actors, {.always_catches_up = false});
  const counters there = open(actors, {.always_catches_up = false});
  const counters careful = open(actors);
  for (int n = 1; n <= 6; ++n) {
    BOOST_TEST(count_of((n % 2 == 0 ? here : there)["a"], 1).value() == n);
    BOOST_TEST(sum_of(careful["a"]).value() == n);
  }
  BOOST_TEST(crashes.empty());

  sync_wait(events->erase("n/a"));
  BOOST_TEST(count_of(here["a"], 1).value() == 1);
}

BOOST_AUTO_TEST_CASE(writers_that_collide_wait_for_different_times) {
  events->latency = 5ms;
  const std::array families{open(actors), open(actors), open(actors), open(actors)};
  for (const counters& each : families) start_query(each["a"], {1});
  clock.advance(1s);
  BOOST_TEST(stored("a").size() == 4U);
  const auto is_off_the_beat = [](const caller& each) {
    return std::fmod(each.ended_at_ms, 5) != 0;
  };
  BOOST_TEST(std::ranges::count_if(callers, is_off_the_beat) == 3);
}

BOOST_AUTO_TEST_CASE(a_read_sees_what_another_process_has_stored_or_erased) {
  source.snapshot_every = 2;
  const counters here = open(actors);
  const counters there = open(actors);
  const counters alone = open(actors, {.always_catches_up = false});
  BOOST_TEST(count_of(here["a"], 100).value() == 100);
  BOOST_TEST(sum_of(alone["a"]).value() == 100);
  BOOST_TEST(count_of(there["a"], 20).value() == 120);
  BOOST_TEST(sum_of(here["a"]).value() == 120);
  BOOST_TEST(sum_of(alone["a"]).value() == 100);

  const persistent_query total(events, event_source<int, int>{.key = "n/a", .fold = source.fold});
  BOOST_TEST(total.get().value() == 120);
  sync_wait(events->erase("n/a"));
  for (int n = 1; n <= 3; ++n) BOOST_TEST(count_of(there["a"], 1).value() == n);
  BOOST_TEST(sum_of(here["a"]).value() == 3);
  BOOST_TEST(total.get().value() == 3);
}

BOOST_AUTO_TEST_CASE(a_command_whose_asker_left_during_the_replay_is_not_stored) {
  events->latency = 2s;
  const counters family = open(actors);
  BOOST_TEST(failed_with(query(family["a"], ask_to_add{7}, 1s), errc::timeout));
  clock.advance(1min);
  BOOST_TEST((stored("a").empty() && dead.size() == 1U));
}

BOOST_AUTO_TEST_CASE(a_damaged_key_fails_its_own_commands_until_it_is_mended) {
  const counters family = open(actors);
  sync_wait(events->append("n/bad", 0, {{1, "garbage"}}));
  BOOST_TEST(failed_with(sum_of(family["bad"]), errc::journal_corrupt));
  BOOST_TEST(count_of(family["good"], 1).ok());
  sync_wait(events->erase("n/bad"));
  BOOST_TEST(sum_of(family["bad"]).value() == 0);
}

BOOST_AUTO_TEST_CASE(a_drain_reaches_those_that_wait_and_a_stop_buries_their_mail) {
  for (const stop_mode mode : {stop_mode::drain, stop_mode::now}) {
    const counters family = open(actors, {.name = "f", .max_live = 1});
    for (const char* id : {"a", "b", "c"}) dispatch(family[id], add{1, 1s});
    clock.advance(0s);
    stop(family, mode);
    BOOST_TEST(failed_with(count_of(family["d"]), errc::actor_stopped));
    clock.run();
    BOOST_TEST((family.has_stopped() && family.live() == 0U && now_ms() == 3000));
    BOOST_TEST(stored("c").size() == 1U);
    BOOST_TEST(!dispatch(family["a"], add{2}));
  }
  BOOST_TEST(std::ranges::count(dead, "/f/c 1") == 1);
}

BOOST_AUTO_TEST_CASE(references_stay_good_when_a_sibling_resets_the_family_or_the_system_goes) {
  planner kept;
  {
    const actor_system own(clock.env(), logging());
    kept = open(own)["a"];
    BOOST_TEST(count_of(kept, 1).value() == 1);
    dispatch(spawn_counter(own, {.on_crash = always(directive::reset_all)}), add{-1});
    clock.advance(1s);
    BOOST_TEST(count_of(kept, 1).value() == 2);
  }
  BOOST_TEST(failed_with(count_of(kept), errc::actor_stopped));
}

BOOST_AUTO_TEST_CASE(bad_ids_and_options_are_refused_by_name) {
  const counters family = open(actors);
  BOOST_TEST(refuses([&] { family[""]; }, "id"));
  BOOST_TEST(refuses([&] { family[std::string(1023, 'i')]; }, "1 to 1022 bytes"));
  BOOST_TEST(count_of(family[std::string(1022, 'i')], 1).ok());
  BOOST_TEST(refuses([&] { open(actors, {.max_live = 0}); }, "max_live"));
  BOOST_TEST(!counters()["a"]);
}

BOOST_AUTO_TEST_CASE(on_real_threads_no_message_is_lost_doubled_or_reordered_across_lives) {
  constexpr int senders = 3;
  constexpr int each = 700;
  constexpr int ids = 7;
  const actor_system real({.threads = 3});
  const counters family =
      open(real, {.max_live = 2, .max_waiting = 2, .shutdown_after = 50us, .mailbox_size = 4});
  std::atomic<int> refused{0};
  on_threads(senders, [&](int who) {
    for (int n = 1; n <= each; ++n) {
      const planner entity = family[std::to_string(n % ids)];
      refused += int{!wait_send(entity, add{(n * senders) + who})};
      if (n % 50 == 0) stop(entity);
    }
  });
  stop(family, stop_mode::drain);
  sync_wait(until_stopped(family)).value();

  BOOST_TEST(refused == 0);
  std::size_t count = 0;
  for (int id = 0; id < ids; ++id) {
    std::array<int, senders> last{};
    for (const int amount : stored(std::to_string(id))) {
      BOOST_REQUIRE(std::exchange(last.at(amount % senders), amount) < amount);
      ++count;
    }
  }
  BOOST_TEST(count == std::size_t{senders} * each);
}

BOOST_AUTO_TEST_SUITE_END()
