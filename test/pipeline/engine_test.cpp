// The forms of a policy, and what a box must not lose of its value.
#include "../../docs/examples/custom_stores.hpp"
#include "support/rig.hpp"

namespace {

using step_log = std::vector<std::string>;

/// Its options are its two functions.
template <int>
struct plain_pair {
  struct options {
    std::function<void(passage&)> enter = [](passage&) {};
    std::function<void(passage&, any_result&)> leave = [](passage&, any_result&) {};
  };

  explicit plain_pair(options chosen) : given(std::move(chosen)) {}

  void enter(passage& call) const { given.enter(call); }
  void leave(passage& call, any_result& outcome) const { given.leave(call, outcome); }

  options given;
};

template <int Number>
typename plain_pair<Number>::options logging_to(step_log& log) {
  return {[&log](passage&) { log.push_back("enter " + std::to_string(Number)); },
          [&log](passage&, any_result&) { log.push_back("leave " + std::to_string(Number)); }};
}

struct typed_pass {
  template <class Next>
  step<Next> operator()(context& ctx, const Next& next) const {
    co_await sleep_for(1ms);
    co_return co_await next(ctx);
  }
};

struct boxed_pass {
  any_step operator()(context& ctx, const any_next& next) const {
    co_await sleep_for(1ms);
    co_return co_await next(ctx);
  }
};

template <class Inner>
struct holder_of_cache {
  static constexpr bool needs_key = true;
  static constexpr bool shares_runs = true;
  using options = cache_options;
  using store_type = LruStore;

  holder_of_cache(const options& given, const std::shared_ptr<LruStore>& store)
      : inner(given, store) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return run_policy(inner, ctx, next);
  }

  Inner inner;
};

struct alignas(256) wide {
  bool is_aligned() const { return reinterpret_cast<std::uintptr_t>(this) % 256 == 0; }

  wide() = default;
  wide(const wide& other) : was_aligned(other.was_aligned && other.is_aligned() && is_aligned()) {}

  bool was_aligned = true;
};

struct breaks_on_move {
  explicit breaks_on_move(int& allowed) : moves_left(&allowed) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor, bugprone-exception-escape)
  breaks_on_move(breaks_on_move&& other) : moves_left(other.moves_left) {
    if ((*moves_left)-- == 0) throw std::runtime_error("cannot move");
  }

  int* moves_left;
};

struct retry_within_a_second {
  template <class Next>
  struct attempts {
    using value_type = value_t<Next>;
    step<Next> operator()(context& inside) const { return run_policy(*again, inside, rest); }

    const steady_retry* again;
    Next rest;
  };

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return run_policy(limit, ctx, attempts<Next>{&again, next});
  }

  total_timeout limit{{.after = 1s}};
  steady_retry again{{.attempts = 100, .delay = 300ms}};
};

struct forgotten_keys final : store_notes {
  void forget(std::string_view key) override { log.emplace_back(key); }
  void forget_tag(std::string_view name) override { log.push_back("tag " + std::string(name)); }

  step_log log;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(engine, rig)

BOOST_AUTO_TEST_CASE(plain_functions_run_in_and_out_around_coroutines_and_each_retry) {
  step_log log;
  const pipeline<plain_pair<1>, typed_pass, retry<>, boxed_pass, plain_pair<2>> api{
      logging_to<1>(log), logging_to<2>(log), retry_options{.attempts = 2}, clock.env()};
  BOOST_TEST(api.run(failing(5ms)).attempts() == 2);
  const step_log expected{"enter 1", "enter 2", "leave 2", "enter 2", "leave 2", "leave 1"};
  BOOST_TEST(log == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_policy_that_refuses_or_throws_or_takes_over_is_not_left) {
  const auto answer = []() -> any_step { co_return boxed_value::of(7); };
  const std::vector<std::pair<std::function<void(passage&)>, std::string>> ways{
      {[](passage& call) { call.refuse(fail("refused")); }, "refused"},
      {[](passage&) { throw std::runtime_error("thrown"); }, "thrown"},
      {[&](passage& call) { call.finish_with(answer()); }, "7"}};
  for (const auto& [enter, expected] : ways) {
    step_log log;
    const pipeline<plain_pair<1>, plain_pair<2>> api{
        logging_to<1>(log), plain_pair<2>::options{enter, logging_to<2>(log).leave}};
    const result<int> outcome = api.run(never_called);
    BOOST_TEST((outcome ? std::to_string(*outcome) : outcome.error().message()) == expected);
    BOOST_TEST(log == (step_log{"enter 1", "leave 1"}), boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(leave_may_change_the_outcome_but_not_its_type) {
  const auto after = [](const std::function<void(passage&, any_result&)>& leave) {
    return pipeline<plain_pair<1>>(plain_pair<1>::options{.leave = leave}).run([] { return 1; });
  };
  BOOST_TEST(*after([](passage&, any_result& outcome) { ++outcome->get<int>(); }) == 2);
  const auto thrown = after([](passage&, any_result&) { throw std::runtime_error("thrown"); });
  BOOST_TEST(thrown.error().message() == "thrown");
  const auto other = after([](passage&, any_result& outcome) { outcome = boxed_value::of(1.0); });
  BOOST_TEST(other.error().message() ==
             "holdfast: a policy gave a value of type double in place of int");
}

BOOST_AUTO_TEST_CASE(a_passage_keeps_a_state_and_a_child_for_its_own_call) {
  const auto enter = [](passage& call) {
    call.keep<added_values>(call.make_child({.after = 10ms}),
                            call_values(std::string(call.outer().key())));
  };
  step_log log;
  const auto leave = [&](passage& call, any_result& outcome) {
    log.push_back(*call.kept<added_values>().values().get<std::string>() +
                  (outcome ? " ok" : " late"));
  };
  const pipeline<plain_pair<1>> api{plain_pair<1>::options{enter, leave}, clock.env()};
  const caller& slow = start(api, "slow", taking(20ms, 1));
  const caller& quick = start(api, "quick", taking(5ms, 2));
  clock.run();
  BOOST_TEST((slow.failed_with(errc::timeout) && slow.ended_at_ms == 10 && quick.value() == 2));
  BOOST_TEST(log == (step_log{"quick ok", "slow late"}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(the_time_of_a_slow_function_counts_only_outside_it) {
  const auto around = [&](const plain_pair<1>::options& slow) {
    const pipeline<total_timeout, plain_pair<1>, timeout> api{total_timeout_options{100ms}, slow,
                                                              timeout_options{20ms}, clock.env()};
    return api.run(taking(15ms, 1));
  };
  BOOST_TEST(around({.enter = [&](passage&) { clock.advance(50ms); }}).ok());
  const auto late = around({.leave = [&](passage&, any_result&) { clock.advance(90ms); }});
  BOOST_TEST(failed_with(late, errc::total_timeout));
}

BOOST_AUTO_TEST_CASE(a_policy_can_be_made_of_built_in_ones) {
  const pipeline<retry_within_a_second> api{clock.env()};
  BOOST_TEST(failed_with(api.run(failing()), errc::total_timeout));
  BOOST_TEST(calls == 4);
}

BOOST_AUTO_TEST_CASE(one_key_keeps_two_types_apart) {
  const auto check = [this](const auto& api) {
    std::optional<result<double>> half;
    const caller& whole = start(api, "k", taking(10ms, 3));
    api.async_run(
        "k", []() -> task<double> { co_return 0.5; },
        asio::bind_executor(clock.get_executor(),
                            [&](result<double> got) { half = std::move(got); }));
    clock.run();
    BOOST_TEST((whole.value() == 3 && half.value().value() == 0.5));
    BOOST_TEST(*api.run("k", []() -> task<float> { co_return 0.25F; }) == 0.25F);
  };
  check(pipeline<dedupe>{clock.env()});
  check(pipeline<cache<LruStore>>{cache_options{.ttl = 1h}, clock.env()});
  check(pipeline<cache<LruStore>>{cache_options{.ttl = 1h, .stale_if_error = 1h}, clock.env()});
}

BOOST_AUTO_TEST_CASE(an_over_aligned_value_is_aligned_wherever_the_library_holds_it) {
  for (const time_span grace : {0s, 1s}) {
    const pipeline<cache<LruStore>, dedupe, retry<>> api{
        cache_options{.ttl = 1h, .stale_if_error = grace}};
    const auto load = [](const call_info&) { return wide(); };
    BOOST_TEST(api.run("k", load)->was_aligned);
    const result<wide> hit = api.run("k", load);
    BOOST_TEST((hit->was_aligned && hit.source() == source::cache));
  }
}

BOOST_AUTO_TEST_CASE(a_value_that_only_claims_to_be_copyable_is_moved) {
  const pipeline<typed_pass, retry<>, hedge, timeout> api{timeout_options{1s}, clock.env()};
  const auto load = []() -> task<std::vector<std::unique_ptr<int>>> {
    std::vector<std::unique_ptr<int>> made;
    made.push_back(std::make_unique<int>(4));
    co_return made;
  };
  BOOST_TEST(*api.run(load)->at(0) == 4);
}

BOOST_AUTO_TEST_CASE(a_move_into_or_out_of_the_box_that_throws_is_a_failure) {
  for (const int allowed : {0, 1}) {
    int moves_left = allowed;
    const auto outcome =
        pipeline<>().run([&](const call_info&) { return breaks_on_move(moves_left); });
    BOOST_TEST(outcome.error().message() == "cannot move");
  }
}

BOOST_AUTO_TEST_CASE(notes_on_a_store_hear_of_every_pipelines_invalidations) {
  const auto store = std::make_shared<LruStore>();
  const auto notes = notes_on<forgotten_keys>(store.get());
  const pipeline<cache<LruStore>> api{cache_options{.ttl = 1h}, store};
  api.invalidate("one");
  api.put("two", 2);
  with_store(store).invalidate_tag("three");
  api.clear();
  BOOST_TEST(notes_on<forgotten_keys>(store.get()) == notes);
  BOOST_TEST(notes->log == (step_log{"one", "two", "tag three", ""}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_cache_with_no_dates_obeys_those_of_another_on_its_store) {
  const auto store = std::make_shared<LruStore>();
  const pipeline<cache<LruStore>> dated{cache_options{.ttl = 1s, .stale_if_error = 1h}, store,
                                        clock.env()};
  const pipeline<cache<LruStore>> plain{cache_options{.ttl = 1h}, store, clock.env()};
  dated.put("k", 1);
  BOOST_TEST(*plain.run("k", never_called) == 1);
  clock.advance(2s);
  BOOST_TEST(!plain.run("k", failing()));
  BOOST_TEST(dated.run("k", failing()).source() == source::stale);
}

BOOST_AUTO_TEST_CASE(so_does_one_on_a_store_of_the_users) {
  const auto store = std::make_shared<MapStore>();
  const pipeline<cache<MapStore>> dated{cache_options{.ttl = 1s, .stale_if_error = 1h}, store,
                                        clock.env()};
  const pipeline<cache<MapStore>> plain{cache_options{.ttl = 1h}, store, clock.env()};
  dated.put("k", 1);
  BOOST_TEST(*plain.run("k", never_called) == 1);
}

BOOST_AUTO_TEST_CASE(finishing_with_another_type_of_value_fails_the_call) {
  const auto number = []() -> task<result<int>> { co_return 42; };
  const pipeline<plain_pair<1>> api{
      plain_pair<1>::options{.enter = [&](passage& call) { call.finish_with(number()); }}};
  BOOST_TEST(*api.run([] { return 1; }) == 42);
  BOOST_TEST(api.run([] { return 0.5; }).error().message() ==
             "holdfast: a policy gave a value of type int in place of double");
}

BOOST_AUTO_TEST_CASE(a_limit_counts_from_its_making_in_a_policy_that_is_slow) {
  const auto slowly = [this](passage& call) {
    clock.advance(100ms);
    call.make_child({50ms});
  };
  const pipeline<total_timeout, plain_pair<1>> api{
      total_timeout_options{.after = 10s}, plain_pair<1>::options{.enter = slowly}, clock.env()};
  BOOST_TEST(api.run([](const std::stop_token&) { return 1; }).ok());
}

BOOST_AUTO_TEST_CASE(a_cache_that_a_policy_holds_refreshes_in_the_background) {
  const pipeline<holder_of_cache<cache<LruStore>>> api{
      cache_options{.ttl = 1h, .refresh_after = 1s, .refresh_in_background = true}, clock.env()};
  int calls_made = 0;
  const auto count = owned([](int* made) -> task<int> { co_return ++*made; }, &calls_made);
  BOOST_TEST(*api.run("k", count) == 1);
  clock.advance(2s);
  BOOST_TEST(*api.run("k", count) == 1);
  clock.advance(1ms);
  BOOST_TEST((calls_made == 2 && *api.run("k", count) == 2));
}

BOOST_AUTO_TEST_CASE(a_value_in_place_of_a_failure_does_not_get_that_attempts_ttl) {
  const auto replace = [](passage&, any_result& outcome) { outcome = boxed_value::of(7); };
  const pipeline<cache<LruStore>, plain_pair<1>> api{
      cache_options{.ttl = 1s}, plain_pair<1>::options{.leave = replace}, clock.env()};
  const auto fails = [](const call_info& info) -> int {
    info.keep_for(1h);
    throw std::runtime_error("down");
  };
  BOOST_TEST(*api.run("k", fails) == 7);
  clock.advance(2s);
  BOOST_TEST(api.run("k", fails).source() == source::fresh);
}

BOOST_AUTO_TEST_SUITE_END()
