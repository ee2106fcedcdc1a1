#include "entity_rig.hpp"

namespace {

struct durable_rig : entity_rig {
  planner open_single(actor_options options = {}) const {
    event_source<int, int> own = source;
    own.key = "n/single";
    return spawn_persistent<add, plan, reply<int>, timer_due>(actors, events, own, commands,
                                                              std::move(options));
  }

  std::size_t timers_of(const std::string& id) const {
    return sync_wait(events->timers("n/" + id)).size();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(durable_timers, durable_rig)

BOOST_AUTO_TEST_CASE(a_timer_wakes_an_entity_on_time_and_goes_with_the_events_that_it_causes) {
  const counters family = open(actors, {.shutdown_after = 1s, .timer_poll = 1h});
  change(family["a"], set_timer("replaced", 1min, "1")).value();
  change(family["a"], set_timer("replaced", 2min, "20")).value();
  change(family["a"], set_timer("cancelled", 1min, "300")).value();
  change(family["a"], cancel_timer("cancelled")).value();
  clock.advance(2min - 1ns);
  BOOST_TEST((family.live() == 0U && stored("a").empty() && timers_of("a") == 1U));
  clock.advance(1ns);
  BOOST_TEST((stored("a") == std::vector{20} && timers_of("a") == 0U));
  clock.run();
  BOOST_TEST(*commands.timers_seen == 1);
}

BOOST_AUTO_TEST_CASE(one_that_is_claimed_and_then_cancelled_or_put_off_does_not_arrive) {
  const counters family = open(actors);
  for (const char* id : {"cancelled", "put off"}) {
    change(family[id], set_timer("t", 1s, "1")).value();
    dispatch(family[id], add{0, 2s});
  }
  dispatch(family["cancelled"], plan{cancel_timer("t")});
  dispatch(family["put off"], plan{set_timer("t", 1min, "2")});
  dispatch(family["forged"], timer_due{"t", "3"});
  clock.advance(1min);
  BOOST_TEST(*commands.timers_seen == 0);
  clock.run();
  BOOST_TEST((stored("cancelled").empty() && stored("put off") == std::vector{2}));
}

BOOST_AUTO_TEST_CASE(what_a_dead_process_had_claimed_fires_after_timer_retry) {
  {
    const actor_system doomed(clock.env(), logging());
    const counters family = open(doomed);
    change(family["a"], set_timer("t", 1s, "1")).value();
    dispatch(family["a"], add{0, 1h});
    clock.advance(2s);
  }
  open(actors);
  clock.advance(9s - 1ns);
  BOOST_TEST(stored("a").empty());
  clock.advance(1ns);
  BOOST_TEST(stored("a").size() == 1U);
}

BOOST_AUTO_TEST_CASE(of_several_processes_one_handles_each_timer_and_on_the_newest_state) {
  events->latency = 1ms;
  const counters setter = open(actors, {.serves_timers = false});
  const std::array servers{open(actors), open(actors), open(actors)};
  for (int id = 0; id < 600; ++id) {
    dispatch(setter[std::to_string(id)], plan{set_timer("t", 5s, "1")});
  }
  for (const counters& each : servers) sum_of(each["0"]).value();
  count_of(setter["0"], 7).value();
  clock.advance(6s);
  BOOST_TEST(*commands.timers_seen == 600);
  BOOST_TEST((stored("0") == std::vector{7, 1} && stored("599") == std::vector{1}));
  BOOST_TEST(crashes.empty());
}

BOOST_AUTO_TEST_CASE(handlers_that_are_slower_than_a_claim_still_store_each_timer_once) {
  events->latency = 3s;
  const std::array servers{open(actors, {.timer_retry = 1s}), open(actors, {.timer_retry = 1s})};
  change(servers[0]["a"], set_timer("t", 1s, "1")).value();
  clock.advance(1min);
  BOOST_TEST((stored("a") == std::vector{1} && timers_of("a") == 0U));
}

BOOST_AUTO_TEST_CASE(a_backlog_drains_at_once_and_a_timer_that_throws_holds_up_no_other) {
  const counters setter = open(actors, {.serves_timers = false});
  change(setter["poison"], set_timer("t", 0s, "no number")).value();
  for (int id = 0; id < 700; ++id) {
    dispatch(setter[std::to_string(id)], plan{set_timer("t", 1s, "1")});
  }
  clock.advance(1min);
  BOOST_TEST(*commands.timers_seen == 0);
  open(actors, {.max_live = 5});
  clock.advance(0s);
  BOOST_TEST(*commands.timers_seen == 701);
  clock.advance(25s);
  BOOST_TEST((*commands.timers_seen == 703 && timers_of("poison") == 1U));
}

BOOST_AUTO_TEST_CASE(a_timer_outlasts_an_outage_and_a_commit_whose_answer_was_lost) {
  const counters family = open(actors);
  const planner single = open_single();
  events->answers_to_lose = 2;
  for (const planner& each : {family["a"], single}) {
    BOOST_TEST(failed_with(change(each, set_timer("t", 10s, "1")), errc::journal_failed));
  }
  events->is_down = true;
  clock.advance(1h);
  events->is_down = false;
  clock.advance(5s);
  BOOST_TEST((stored("a") == std::vector{1} && stored("single") == std::vector{1}));
}

BOOST_AUTO_TEST_CASE(a_single_persistent_actor_has_its_timers_again_after_a_restart) {
  const planner first = open_single();
  change(first, set_timer("overdue", 1s, "1")).value();
  change(first, set_timer("later", 1min, "2")).value();
  change(first, set_timer("cancelled", 30s, "3")).value();
  stop(first);
  clock.advance(10s);
  const planner second = open_single({.shutdown_after = 1s});
  change(second, cancel_timer("cancelled")).value();
  clock.run();
  BOOST_TEST((stored("single") == std::vector{1, 2} && timers_of("single") == 0U));
  BOOST_TEST((second.has_stopped() && now_ms() == 61'000));
}

BOOST_AUTO_TEST_CASE(a_family_takes_over_the_timers_that_its_keys_had_as_single_actors) {
  const planner single = open_single();
  change(single, set_timer("t", 1min, "1")).value();
  stop(single);
  open(actors);
  clock.advance(1min);
  BOOST_TEST(stored("single").size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_timer_needs_no_room_and_an_entity_with_many_holds_up_no_other) {
  const counters setter = open(actors, {.serves_timers = false});
  for (int n = 0; n < 600; ++n)
    dispatch(setter["many"], plan{set_timer(std::to_string(n), 1s, "1")});
  for (const char* id : {"a", "b", "c"}) dispatch(setter[id], plan{set_timer("t", 2s, "1")});
  clock.advance(0s);
  events->latency = 5ms;
  open(actors, {.max_live = 2, .max_waiting = 1, .mailbox_size = 1});
  clock.advance(2100ms);
  for (const char* id : {"a", "b", "c"}) BOOST_TEST(stored(id).size() == 1U);
  clock.advance(5s);
  BOOST_TEST((stored("many").size() == 600U && dead.empty()));
}

BOOST_AUTO_TEST_CASE(a_timer_that_could_never_arrive_is_refused_by_name) {
  const counters family = open(actors);
  BOOST_TEST(mentions(change(family["a"], set_timer("", 1s)).error(), "timer's name"));
  const actor_ref<plan> deaf = spawn_persistent<plan>(actors, events, source, commands);
  const auto make = [](reply<int> to) { return plan{set_timer("t", 1s), std::move(to)}; };
  BOOST_TEST(mentions(query(deaf, make, 1s).error(), "timer_due"));
}

BOOST_AUTO_TEST_CASE(thousands_of_due_timers_do_not_shut_commands_out) {
  constexpr int count = 2000;
  timer_writes due;
  for (int n = 0; n < count; ++n) {
    due.by_name[std::to_string(n)] = stored_timer{std::to_string(n), {}, "1"};
  }
  for (const bool is_entity : {true, false}) {
    const std::string id = is_entity ? "many" : "single";
    sync_wait(events->MemoryJournal::append("n/" + id, 0, {}, due));
    events->latency = 5ms;
    const counters family = is_entity ? open(actors, {.mailbox_size = 100}) : counters();
    const planner actor = is_entity ? family[id] : open_single();
    for (int n = 0; n < 20; ++n) {
      clock.advance(50ms);
      BOOST_TEST(query(actor, ask_to_add{1}, 50ms).ok());
    }
    clock.advance(1min);
    BOOST_TEST((stored(id).size() == count + 20U && timers_of(id) == 0U));
    stop(family);
    clock.advance(1s);
  }
}

BOOST_AUTO_TEST_CASE(the_timers_of_many_entities_leave_commands_a_place) {
  for (int id = 0; id < 1000; ++id) {
    const timer_writes due{"n/", {{"t", stored_timer{"t", {}, "1"}}}};
    sync_wait(events->MemoryJournal::append("n/" + std::to_string(id), 0, {}, due));
  }
  events->latency = 5ms;
  const counters family = open(actors, {.max_live = 10, .max_waiting = 20});
  for (int n = 0; n < 10; ++n) {
    clock.advance(20ms);
    BOOST_TEST(query(family["new " + std::to_string(n)], ask_to_add{1}, 50ms).ok());
  }
  clock.advance(1min);
  BOOST_TEST(*commands.timers_seen == 1000);
}

BOOST_AUTO_TEST_CASE(a_single_actor_that_starts_in_a_long_outage_outlasts_it_with_its_timers) {
  const planner first = open_single();
  change(first, set_timer("t", 1min, "1")).value();
  stop(first);
  events->is_down = true;
  const planner second = open_single();
  BOOST_TEST(failed_with(sum_of(second), errc::journal_failed));
  clock.advance(1h);
  events->is_down = false;
  clock.advance(5s);
  BOOST_TEST(stored("single").size() == 1U);
  BOOST_TEST(count_of(second, 1).value() == 2);
}

BOOST_AUTO_TEST_SUITE_END()
