#include "actor_rig.hpp"

BOOST_FIXTURE_TEST_SUITE(actor_messages, actor_rig)

BOOST_AUTO_TEST_CASE(messages_are_handled_in_order_one_at_a_time_even_across_a_reset) {
  strings log;
  const auto handler = [&](int, int n) -> task<void> {
    log.push_back("begin " + std::to_string(n));
    if (n == 2) co_await shielded(sleep_for(30ms));
    log.push_back("end " + std::to_string(n) + " at " + std::to_string(int(now_ms())));
  };
  const auto actor = spawn<int>(actors, 0, handler);
  const counter sibling = spawn_counter(actors, {.on_crash = always(directive::reset_all)});
  for (const int n : {1, 2, 3}) BOOST_TEST(dispatch(actor, n));
  dispatch(sibling, add{-1, 10ms});
  clock.run();
  BOOST_TEST(
      log == (strings{"begin 1", "end 1 at 0", "begin 2", "end 2 at 30", "begin 3", "end 3 at 30"}),
      each_one);
}

BOOST_AUTO_TEST_CASE(a_handler_may_return_a_state_change_it_in_place_or_await_asio) {
  using box = std::unique_ptr<int>;
  const overloaded handler{[](box&, box other) { return other; },
                           [](box& state, const std::string& text) { *state += int(text.size()); },
                           [](box& state, const add& message) -> asio::awaitable<void> {
                             co_await asio::post(co_await asio::this_coro::executor,
                                                 asio::use_awaitable);
                             message.to(*state);
                           }};
  const auto actor =
      spawn<box, std::string, add>(actors, [] { return std::make_unique<int>(0); }, handler);
  dispatch(actor, std::make_unique<int>(40));
  dispatch(actor, "ab");
  BOOST_TEST(count_of(actor).value() == 42);
}

BOOST_AUTO_TEST_CASE(messages_wait_for_a_state_that_is_awaited) {
  const counter actor = spawn_counter(actors, {}, [](const auto&) -> task<int> {
    co_await sleep_for(2s);
    co_return 10;
  });
  BOOST_TEST(count_of(actor, 1).value() == 11);
  BOOST_TEST(now_ms() == 2000);
}

BOOST_AUTO_TEST_CASE(stateless_handlers_overlap_up_to_the_limit_and_outlast_a_crash) {
  const auto actor = spawn_stateless<add>(
      actors, [](const add& message) -> task<void> { co_await handle_add(0, message); },
      {.max_concurrent = 2});
  for (const int amount : {1, -1, 3, 4, 5}) start_query(actor, {amount, 10ms});
  clock.run();
  std::vector<double> ends;
  ends.reserve(callers.size());
  for (const caller& each : callers) ends.push_back(each.ended_at_ms);
  BOOST_TEST(ends == (std::vector<double>{10, 10, 20, 20, 30}), each_one);
  BOOST_TEST(callers[4].value() == 5);
  BOOST_TEST(crashes == strings{"/(unnamed) resume"}, each_one);
}

BOOST_AUTO_TEST_CASE(a_query_ends_with_its_reply_its_timeout_or_the_reason_for_none) {
  const counter actor = spawn_counter(actors, {.on_crash = always(directive::resume)});
  BOOST_TEST(failed_with(query(actor, ask_to_add{1, 5s}, 1s), errc::timeout));
  BOOST_TEST(now_ms() == 1000);
  BOOST_TEST(count_of(actor).value() == 1);
  BOOST_TEST(count_of(actor, -1).error().as<std::range_error>() != nullptr);
  BOOST_TEST(failed_with(query<int>(actor, [](auto) { return add{}; }, 1h), errc::no_reply));
  BOOST_TEST(now_ms() == 5000);
  BOOST_TEST(failed_with(count_of({}), errc::actor_stopped));
  BOOST_TEST(refuses([&] { static_cast<void>(query(actor, ask_to_add{}, 0s)); }, "timeout"));
  BOOST_TEST(clock.pending_timers() == 0U);
}

BOOST_AUTO_TEST_CASE(a_query_is_a_pipelines_operation) {
  const counter actor = spawn_counter(actors, {.on_crash = always(directive::resume)});
  const pipeline<steady_retry, timeout> api{timeout_options{.after = 1s}, clock.env()};
  const result<int> outcome = api.run([&](const call_info& info) {
    return ask(actor, ask_to_add{info.attempt() == 1 ? -1 : 7}, 1h);
  });
  BOOST_TEST(outcome.value() == 7);
  BOOST_TEST(outcome.attempts() == 2);
  BOOST_TEST(
      failed_with(api.run([&] { return ask(actor, ask_to_add{1, 1min}, 1h); }), errc::timeout));
}

BOOST_AUTO_TEST_CASE(a_full_mailbox_refuses_or_holds_senders_and_stop_gets_through) {
  const counter actor = spawn_counter(actors, {.name = "slow", .mailbox_size = 100});
  dispatch(actor, add{1, forever});
  clock.advance(0ms);
  int accepted = 0;
  for (int n = 0; n < 10'000; ++n) accepted += int{dispatch(actor, add{})};
  BOOST_TEST(accepted == 100);
  BOOST_TEST(dead.size() == 9'900U);
  BOOST_TEST(failed_with(count_of(actor), errc::mailbox_full));

  int refused = 0;
  for (int n = 0; n < 10'000; ++n) {
    async_send(actor, add{}, asio::bind_executor(clock.get_executor(), [&](result<void> sent) {
                 refused += int{failed_with(sent, errc::actor_stopped)};
               }));
  }
  clock.advance(1min);
  BOOST_TEST(refused == 0);
  stop(actor);
  clock.advance(0ms);
  BOOST_TEST(refused == 10'000);
  BOOST_TEST(stopped == strings{"slow=0"}, each_one);
  BOOST_TEST(dead.size() == 20'002U);  // With the query, and the message that was cut short.
  BOOST_TEST(crashes.empty());
}

BOOST_AUTO_TEST_CASE(senders_get_room_in_order_and_one_may_leave_the_line) {
  std::vector<int> seen;
  const auto handler = [&](int, int n) -> task<void> {
    co_await sleep_for(1s);
    seen.push_back(n);
  };
  const auto actor = spawn<int>(actors, 0, handler, {.mailbox_size = 1});
  std::array<asio::cancellation_signal, 6> signals;
  for (int n = 0; n < 6; ++n) {
    async_send(actor, n,
               asio::bind_cancellation_slot(
                   signals.at(n).slot(), asio::bind_executor(clock.get_executor(), [n](auto sent) {
                     BOOST_TEST(sent.ok() == (n != 3));
                   })));
  }
  clock.advance(0ms);
  signals[3].emit(asio::cancellation_type::terminal);
  BOOST_TEST(wait_send(actor, 6).ok());
  clock.run();
  BOOST_TEST(seen == (std::vector{0, 1, 2, 4, 5, 6}), each_one);
  BOOST_TEST(dead.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_context_knows_its_family_and_names_are_unique_among_siblings) {
  const counter parent = spawn_counter(actors, {.name = "parent"});
  std::optional<actor_context<add>> ctx;
  const counter child = spawn_counter(parent, {.name = "a"}, [&](const auto& own) {
    ctx = own;
    return from_zero(own);
  });
  const counter grandchild = spawn_counter(child, {.name = "a"});
  clock.run();
  BOOST_TEST((ctx->self() == child && ctx->parent() == parent && ctx->name() == "a"));
  BOOST_TEST((ctx->children() == std::vector<actor_ref<>>{grandchild}));
  BOOST_TEST(count_of(ctx->child<add>("a"), 3).value() == 3);
  BOOST_TEST((!ctx->child<int>("a") && !ctx->child("b")));
  BOOST_TEST(refuses([&] { spawn_counter(parent, {.name = "a"}); }, "\"a\", which is taken"));
  BOOST_TEST(refuses([&] { spawn_counter(parent, {.mailbox_size = 0}); }, "mailbox_size"));

  stop(child);
  BOOST_TEST(count_of(spawn_counter(parent, {.name = "a"})).value() == 0);
  BOOST_TEST(spawn_counter(child).has_stopped());
}

BOOST_AUTO_TEST_CASE(a_dead_letter_hook_may_send_to_a_stopped_actor_and_throw) {
  counter gone;
  actor_system other(clock.env(), {.on_dead_letter = [&](const dead_letter&) {
                       ++calls;
                       dispatch(gone, add{});
                       throw std::runtime_error("ignored");
                     }});
  gone = spawn_counter(other);
  stop(gone);
  BOOST_TEST(!dispatch(gone, add{}));
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(a_crash_is_the_answer_even_if_another_copy_of_the_reply_goes_last) {
  const counter actor = spawn_counter(actors);
  reply<int> copy;
  caller& asked = callers.emplace_back();
  const auto make = [&](reply<int> to) { return add{-1, 0ms, copy = to}; };
  async_query(actor, make, 1h, into(asked));
  clock.advance(0ms);
  copy = {};
  clock.advance(0ms);
  BOOST_TEST(asked.outcome.value().error().message() == "negative");
}

BOOST_AUTO_TEST_CASE(so_it_is_on_real_threads) {
  const actor_system system({.threads = 2, .on_crash_report = {}});
  const counter actor = spawn<add>(system, counter_start(from_zero), handle_add,
                                   {.on_crash = always(directive::resume)});
  int unexplained = 0;
  for (int n = 0; n < 2000; ++n) {
    const result<int> got = query(actor, [](reply<int> to) { return add{-1, 0ms, to}; }, 1h);
    unexplained += int{got.error().as<std::range_error>() == nullptr};
  }
  BOOST_TEST(unexplained == 0);
}

BOOST_AUTO_TEST_CASE(no_handler_starts_on_an_ask_that_has_timed_out_or_been_stopped) {
  const counter actor = spawn_counter(actors, {.name = "a"});
  dispatch(actor, add{1, 1s});
  const caller& hurried = start_query(actor, {20}, 500ms);
  asio::cancellation_signal hang_up;
  caller& stopped_caller = callers.emplace_back();
  async_query(actor, ask_to_add{300}, 1h,
              asio::bind_cancellation_slot(hang_up.slot(), into(stopped_caller)));
  clock.advance(0ms);
  dispatch(actor, add{4000});
  const caller& patient = start_query(actor, {50'000});
  hang_up.emit(asio::cancellation_type::terminal);
  clock.run();
  BOOST_TEST((hurried.failed_with(errc::timeout) && stopped_caller.failed_with(errc::cancelled)));
  BOOST_TEST(patient.value() == 54'001);
  BOOST_TEST(dead == (strings{"/a 20", "/a 300"}), each_one);
}

BOOST_AUTO_TEST_CASE(an_actor_can_be_told_to_handle_late_asks_and_its_handler_to_skip_them) {
  const auto handler = [this](int, const add& message) -> task<void> {
    ++calls;
    if (!message.to.is_awaited()) co_return;
    co_await sleep_for(10ms);
    message.to(calls);
  };
  const counter actor = spawn<add>(actors, 0, handler, {.handles_late_asks = true});
  for (int n = 0; n < 100; ++n) start_query(actor, {}, 25ms);
  const caller& patient = start_query(actor, {});
  clock.run();
  BOOST_TEST((patient.value() == 101 && patient.ended_at_ms == 40));
}

BOOST_AUTO_TEST_CASE(an_overloaded_actor_still_answers_in_time_and_in_order) {
  for (const time_span takes : {10ms, 600ms}) {
    for (const bool hangs_up : {false, true}) {
      callers.clear();
      std::vector<int> begun;
      const auto handler = [&](int, const add& message) -> task<void> {
        begun.push_back(message.amount);
        co_await sleep_for(takes);
        message.to(0);
      };
      const counter actor = spawn<add>(actors, 0, handler);
      constexpr int capacity = 400;
      std::deque<asio::cancellation_signal> signals;
      const auto patience = static_cast<std::size_t>(1s / (takes / 3));
      for (int n = 0; n < 3 * capacity; ++n) {
        async_query(actor, ask_to_add{n}, hangs_up ? 1h : 1s,
                    asio::bind_cancellation_slot(signals.emplace_back().slot(),
                                                 into(callers.emplace_back())));
        if (hangs_up && signals.size() > patience) {
          signals[signals.size() - 1 - patience].emit(asio::cancellation_type::terminal);
        }
        clock.advance(takes / 3);
      }
      stop(actor);
      clock.run();
      const auto answered =
          std::ranges::count_if(callers, [](const caller& each) { return each.outcome->ok(); });
      BOOST_TEST_CONTEXT(in_ms(takes) << " ms, hangs up: " << hangs_up) {
        BOOST_TEST(answered >= capacity * (takes == 10ms ? 9 : 4) / 10);
        BOOST_TEST(std::ranges::is_sorted(begun));
        BOOST_TEST(std::ranges::any_of(
            callers, [](const caller& each) { return each.failed_with(errc::mailbox_full); }));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(one_hurried_asker_or_one_slow_message_costs_no_other_its_answer) {
  const counter actor = spawn_counter(actors);
  start_query(actor, {1, 100ms}, 50ms);
  start_query(actor, {1, 10ms}, 105ms);
  for (int n = 0; n < 80; ++n) start_query(actor, {1, 10ms}, 1s);
  clock.run();
  BOOST_TEST((callers.back().value() == 82 && dead.empty()));
}

BOOST_AUTO_TEST_SUITE_END()
