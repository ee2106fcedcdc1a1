// What a policy of a user's is written with: shielded steps, shared_run, kept_for_work, partitions.
#include "scripted_rig.hpp"

namespace {

template <class Purpose>
task<result<int>> sharing(context& ctx, int_next next) {
  shared_run<int, Purpose> run(ctx);
  auto joined = co_await run.join();
  if (joined) co_return *joined;
  co_return run.finish(co_await run.lead(next));
}

/// It hides its `next` from the compiler's check.
struct undeclared_sharing {
  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return sharing<void>(ctx, next);
  }
};

struct tally {
  bool is_at_rest(time_point now) const { return now >= busy_until; }

  std::string name;
  time_point busy_until{};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(policy_parts, scripted_rig)

BOOST_AUTO_TEST_CASE(a_shielded_step_is_out_of_reach_of_stops_and_outer_deadlines) {
  std::vector<std::string> inside;
  const auto shielding = [&](context& ctx, int_next next) -> task<result<int>> {
    const result<int> outcome = co_await shielded(next(ctx));
    inside.push_back(outcome ? "value" : outcome.error().message());
    co_return outcome;
  };
  cancel(start(with_policy(shielding), "k", taking(30ms, 1)));
  start(with_policy(shielding, 10ms), "k", taking(30ms, 1));
  start(with_policy(shielding, 10ms, 40ms), "k", taking(1h, 1));
  clock.run();
  const std::vector<std::string> expected{"value", "value", "attempt timed out after 40ms"};
  BOOST_TEST(inside == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_step_can_be_given_another_clock) {
  testing::virtual_time other;
  other.advance(1h);
  const auto moving = [&](context& ctx, int_next next) {
    return with_environment(other.env(), next(ctx));
  };
  const int_task looks = [](const call_info&) -> task<int> {
    co_return int((co_await current_context()).now().time_since_epoch() / 1h);
  };
  BOOST_TEST(start(with_policy(moving), "k", looks).value() == 1);
}

BOOST_AUTO_TEST_CASE(calls_share_a_run_if_they_have_one_key_and_one_purpose) {
  const scripted api = with_policy(sharing<int>);
  const scripted other_purpose = api.with(scripted_policy::options(sharing<char>));
  start(api, "a", taking(10ms, 1));
  start(api, "a", never_called);
  start(api, "b", taking(10ms, 2));
  start(other_purpose, "a", taking(10ms, 3));
  clock.run();
  const std::array values{1, 1, 2, 3};
  for (std::size_t n = 0; n < values.size(); ++n) BOOST_TEST(callers[n].value() == values.at(n));
}

BOOST_AUTO_TEST_CASE(a_leader_that_leaves_without_finishing_hands_over) {
  const scripted api = with_policy(sharing<int>);
  const auto leaves = [](context& ctx, int_next) -> task<result<int>> {
    shared_run<int, int> run(ctx);
    if (!run.try_lead()) co_return 0;
    co_return co_await throws_after(10ms);
  };
  const scripted leaving = api.with(scripted_policy::options(leaves));
  const caller& leader = start(leaving, "k", never_called);
  BOOST_TEST(start(leaving, "k", never_called).value() == 0);
  const caller& heir = finish(start(api, "k", taking(5ms, 2)));
  BOOST_TEST((!*leader.outcome && heir.value() == 2 && heir.ended_at_ms == 15));
}

BOOST_AUTO_TEST_CASE(an_invalidated_leader_may_not_write) {
  const auto writes = [](context& ctx, int_next next) -> task<result<int>> {
    shared_run<int, int> run(ctx);
    run.try_lead();
    (co_await run.lead(next)).value();
    const bool is_detached = run.is_detached();
    co_return run.finish(10 * int{is_detached} + int{run.begin_write(true)});
  };
  const scripted api = with_policy(writes);
  for (const char* key : {"kept", "invalidated"}) start(api, key, taking(10ms, 0));
  api.invalidate("invalidated");
  clock.run();
  BOOST_TEST((callers[0].value() == 1 && callers[1].value() == 10));
}

BOOST_AUTO_TEST_CASE(an_undeclared_shared_run_that_the_compiler_cannot_see_fails_the_call) {
  const pipeline<undeclared_sharing> api{clock.env()};
  BOOST_TEST(refuses([&] { start(api, "k", never_called).value(); }, "shares_runs must be true"));
}

BOOST_AUTO_TEST_CASE(what_is_kept_for_work_is_made_once_and_lives_until_all_of_it_has_ended) {
  std::weak_ptr<void> kept;
  int made = 0;
  const auto twice = [&](context& ctx, int_next next) -> task<result<int>> {
    context inside = ctx.child();
    const kept_for_work keeper(inside, [&] {
      const auto token = std::make_shared<int>(++made);
      kept = token;
      return token;
    });
    static_cast<void>(co_await next(inside));
    co_return co_await next(inside);
  };
  const scripted api = with_policy(twice, forever, 10ms);
  BOOST_TEST((finish(start(api, "k", taking(1ms, 1))).value() == 1 && made == 0));

  caller& left = callers.emplace_back();
  api.async_run("k", owned([](scripted_rig* self) { return shielded(self->busy(100ms)); }, this),
                into(left));
  clock.advance(105ms);
  BOOST_TEST((left.failed_with(errc::timeout) && made == 1 && !kept.expired()));
  clock.advance(5ms);
  BOOST_TEST(kept.expired());
}

BOOST_AUTO_TEST_CASE(partitions_forget_only_what_is_unused_unheld_and_at_rest) {
  partitions<tally> by_key(
      hedge_options{.partition = [](std::string_view key) { return std::string(key); },
                    .max_partitions = 3},
      [](const std::string& name) { return std::make_shared<tally>(tally{name}); });
  const auto of = [&](std::string_view key) {
    std::shared_ptr<tally> found;
    const auto looks = [&](context& ctx, int_next) -> task<result<int>> {
      found = by_key.of(ctx);
      co_return 0;
    };
    start(with_policy(looks), key, never_called);
    return found;
  };
  const auto held = of("held");
  of("busy")->busy_until = clock.now() + 1s;
  of("idle");
  const auto newcomer = of("new");
  BOOST_TEST((newcomer->name == "new" && !by_key.find("idle") && of("held") == held));
  BOOST_TEST(!of("refused"));
  BOOST_TEST(callers.back().failed_with(errc::too_many_partitions));
  BOOST_TEST((by_key.find_or_add("ordered")->name == "ordered" && by_key.all().size() == 5U));
  clock.advance(1s);
  BOOST_TEST((of("later")->name == "later" && !by_key.find("busy")));
}

BOOST_AUTO_TEST_CASE(with_no_function_every_name_is_the_whole) {
  const partitions<tally> one(hedge_options{.max_partitions = 1},
                              [](const std::string&) { return std::make_shared<tally>(); });
  BOOST_TEST((one.find("any") == one.whole() && one.all().size() == 1U));
}

BOOST_AUTO_TEST_SUITE_END()
