#include "actor_rig.hpp"

namespace {

struct timer_rig : actor_rig {
  int count_at(const counter& actor, time_span time) {
    clock.advance(time - clock.elapsed());
    return count_of(actor).value();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(actor_timers, timer_rig)

BOOST_AUTO_TEST_CASE(a_message_comes_on_time_and_a_name_replaces_or_cancels_it) {
  const counter actor = spawn_counter(actors);
  BOOST_TEST(send_after(actor, "replaced", 1s, add{1}));
  send_after(actor, "replaced", 3s, add{10});
  send_after(actor, "cancelled", 2s, add{100});
  send_after(actor, "never", forever, add{100});
  send_after(actor, "overdue", -1s, add{1000});
  BOOST_TEST(cancel_timer(actor, "cancelled"));
  BOOST_TEST(!cancel_timer(actor, "cancelled"));
  BOOST_TEST(count_at(actor, 3s - 1ns) == 1000);
  clock.run();
  BOOST_TEST(now_ms() == 3000);
  BOOST_TEST(count_of(actor).value() == 1010);
  BOOST_TEST(dead.empty());
}

BOOST_AUTO_TEST_CASE(one_that_repeats_keeps_its_beat_and_skips_the_beats_that_it_misses) {
  const counter actor = spawn_counter(actors);
  send_every(actor, "beat", 1s, add{1});
  BOOST_TEST(count_at(actor, 3500ms) == 3);
  dispatch(actor, add{0, 10s});
  BOOST_TEST(count_at(actor, 14s - 1ns) == 4);
  BOOST_TEST(count_at(actor, 14s) == 5);
  clock.run();  // Which it does not keep going.
  BOOST_TEST(now_ms() == 14'000);
  BOOST_TEST(refuses([&] { send_every(actor, "beat", 0s, add{}); }, "interval"));
}

BOOST_AUTO_TEST_CASE(one_that_is_due_behind_a_busy_handler_can_still_be_cancelled) {
  const counter actor = spawn_counter(actors);
  dispatch(actor, add{0, 5s});
  send_after(actor, "once", 1s, add{1});
  send_every(actor, "beat", 1s, add{1});
  clock.advance(4s);
  BOOST_TEST((cancel_timer(actor, "once") && cancel_timer(actor, "beat")));
  BOOST_TEST(count_at(actor, 1min) == 0);
}

BOOST_AUTO_TEST_CASE(none_outlives_a_reset_or_a_stop_and_none_holds_up_a_drain) {
  const counter actor = spawn_counter(actors, {.on_crash = always(directive::reset)});
  dispatch(actor, add{-1, 2s});
  send_after(actor, "due meanwhile", 1s, add{1});
  send_every(actor, "later", 3s, add{1});
  BOOST_TEST(count_at(actor, 1min) == 0);

  send_every(actor, "beat", 1s, add{1, 2s});
  clock.advance(10s);
  stop(actor, stop_mode::drain);
  clock.run();
  BOOST_TEST(actor.has_stopped());
  BOOST_TEST(!send_after(actor, "late", 1s, add{1}));
  BOOST_TEST(!send_after(counter(), "nobody's", 1s, add{1}));
}

BOOST_AUTO_TEST_CASE(an_actor_with_a_timer_is_not_idle) {
  const counter waits = spawn_counter(actors, {.name = "waits", .shutdown_after = 1s});
  const counter spared = spawn_counter(actors, {.name = "spared", .shutdown_after = 1s});
  send_after(waits, "expiry", 1min, add{7});
  send_after(spared, "expiry", 1min, add{7});
  clock.advance(10s);
  cancel_timer(spared, "expiry");
  clock.run();
  BOOST_TEST(stopped == (strings{"spared=0", "waits=7"}), each_one);
  BOOST_TEST(now_ms() == 61'000);
}

BOOST_AUTO_TEST_CASE(timers_and_mail_do_not_starve_each_other_and_a_timer_needs_no_room) {
  const counter ticking = spawn_counter(actors);
  send_every(ticking, "faster than its handler", 1ms, add{1, 10ms});
  BOOST_TEST(count_at(ticking, 1s) >= 99);
  stop(ticking);

  const counter flooded = spawn_counter(actors, {.mailbox_size = 2});
  awaited_reply<int> rung;
  const reply<int> to = rung.sender();
  send_after(flooded, "once", 100ms, add{1, {}, to});
  for (int n = 0; n < 200; ++n) {
    dispatch(flooded, add{0, 10ms});
    clock.advance(1ms);
  }
  BOOST_TEST(!to.is_awaited());
}

BOOST_AUTO_TEST_CASE(on_real_threads_none_arrives_after_its_handler_has_cancelled_it) {
  const actor_system real({.threads = 2});
  std::atomic<int> rounds{0};
  std::atomic<int> strays{0};
  const auto handler = [&](int& round, int message, const actor_context<int>& ctx) {
    if (message != round) ++strays;
    rounds = ++round;
    send_after(ctx.self(), "a", 20us, round);
    send_after(ctx.self(), "b", 20us, round);
    if (round % 2 == 0) cancel_timer(ctx.self(), "b");
  };
  dispatch(spawn<int>(real, 0, handler), 0);
  wait_until([&] { return rounds > 500; });
  BOOST_TEST(strays == 0);
  stop(real.root().self());
  sync_wait(until_stopped(real.root().self())).value();
}

BOOST_AUTO_TEST_SUITE_END()
