// A breaker judges the upstream, and not its callers.
#include "steady_rig.hpp"

namespace {

struct judgement_rig : steady_rig {
  using guarded = pipeline<total_timeout, circuit_breaker, timeout>;

  circuit_breaker_options watched() {
    return {.min_calls = 10,
            .window = 10s,
            .open_for = 1s,
            .on_state_change = [this](const state_change_event& change) {
              openings += int{change.to == circuit_state::open};
            }};
  }

  guarded make() {
    openings = 0;
    return {total_timeout_options{1s}, watched(), timeout_options{500ms}, clock.env()};
  }

  /// Calls in a hurry, by either deadline.
  static std::array<guarded, 2> hurried(const guarded& api) {
    return {api.with(total_timeout_options{5ms}), api.with(timeout_options{5ms})};
  }

  /// Every tenth call is a normal one, and comes just after one in a hurry.
  void mix(const guarded& api, const guarded& in_a_hurry, time_span span, const int_task& op) {
    keep_arriving(1ms, span, [&](int n) { start(n % 10 == 9 ? api : in_a_hurry, "k", op); });
  }

  const int_task healthy = taking(20ms, 1);
  const int_task hangs = taking(forever, 1);
  int openings = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(judgements, judgement_rig)

BOOST_AUTO_TEST_CASE(callers_in_a_hurry_do_not_open_it_but_a_hang_among_them_does) {
  for (std::size_t deadline = 0; deadline < 2; ++deadline) {
    const guarded api = make();
    const time_span began = clock.elapsed();
    mix(api, hurried(api).at(deadline), 2s, healthy);
    clock.run();
    BOOST_TEST((openings == 0 && successes(began, 1h) == 200));
    mix(api, hurried(api).at(deadline), 3s, hangs);
    BOOST_TEST(openings > 0);
    clock.run();
  }
}

BOOST_AUTO_TEST_CASE(nor_do_they_as_its_first_calls_or_with_normal_ones_far_apart) {
  const guarded api = make();
  const guarded in_a_hurry = hurried(api).front();
  for (int round = 0; round < 10; ++round) {
    for (int n = 0; n < 50; ++n) start(in_a_hurry, "k", healthy);
    const caller& normal = start(api, "k", healthy);
    clock.advance(3s);
    BOOST_TEST(normal.value() == 1);
  }
  BOOST_TEST(openings == 0);
}

BOOST_AUTO_TEST_CASE(a_hang_opens_it_whichever_deadline_ends_the_calls) {
  for (const bool was_healthy : {false, true}) {
    for (std::size_t deadline = 0; deadline < 2; ++deadline) {
      const guarded api = make();
      if (was_healthy) keep_arriving(10ms, 1s, [&](int) { start(api, "k", healthy); });
      const guarded in_a_hurry = hurried(api).at(deadline);
      keep_arriving(10ms, was_healthy ? 1100ms : 100ms,
                    [&](int) { start(in_a_hurry, "k", hangs); });
      BOOST_TEST(openings == 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(timeouts_count_by_the_ratio_when_all_calls_have_the_same_time) {
  const guarded api = make();
  for (int n = 0; n < 10; ++n) {
    BOOST_TEST(openings == 0);
    static_cast<void>(call(api, n % 2 == 0 ? taking(499ms, 1) : hangs));
  }
  BOOST_TEST(openings == 1);
}

BOOST_AUTO_TEST_CASE(probes_in_a_hurry_do_not_keep_it_open) {
  const guarded api = make();
  for (int n = 0; n < 10; ++n) static_cast<void>(call(api, failing()));
  mix(api, hurried(api).front(), 1050ms, healthy);
  BOOST_TEST(api.get<circuit_breaker>().state() == circuit_state::closed);
}

BOOST_AUTO_TEST_CASE(time_in_a_queue_further_in_is_not_the_upstreams) {
  const pipeline<circuit_breaker, timeout, bulkhead> api{watched(), timeout_options{200ms},
                                                         bulkhead_options{1, 1000}, clock.env()};
  keep_arriving(2ms, 3s, [&](int) { start(api, "k", healthy); });
  BOOST_TEST((openings == 0 && successes(1s, 3s) >= 90));
}

BOOST_AUTO_TEST_CASE(a_hang_that_chaos_injects_counts) {
  const pipeline<circuit_breaker, timeout, chaos> api{
      watched(), timeout_options{1s}, chaos_options{.latency_rate = 1, .latency = 1h}, clock.env()};
  for (int n = 0; n < 10; ++n) BOOST_TEST(failed_with(call(api, never_called), errc::timeout));
  BOOST_TEST(openings == 1);
}

BOOST_AUTO_TEST_CASE(an_operation_that_cancels_its_own_wait_has_failed) {
  const guarded api = make();
  const int_task aborted = [](const call_info&) -> task<int> {
    throw boost::system::system_error(asio::error::operation_aborted);
  };
  for (int n = 0; n < 10; ++n) BOOST_TEST(!call(api, aborted));
  BOOST_TEST(openings == 1);
}

BOOST_AUTO_TEST_CASE(a_refused_retry_has_the_last_real_failure_as_its_cause) {
  const pipeline<steady_retry, circuit_breaker, timeout> api{
      retry_options{5, 1ms}, circuit_breaker_options{.min_calls = 2}, timeout_options{1s},
      clock.env()};
  const result<int> refused = call(api, failing());
  BOOST_TEST(failed_with(refused, errc::circuit_open));
  BOOST_TEST(refused.error().message() ==
             "the circuit is open; retry in 4999ms; last failure: failure 2");
  BOOST_TEST(call(api, never_called).error().cause() == nullptr);
  api.get<circuit_breaker>().reset();
  BOOST_TEST((call(api, hangs).error().cause()->code() == errc::timeout));

  const pipeline<steady_retry, rate_limit> limited{retry_options{5, 1ms}, rate_limit_options{1, 1h},
                                                   clock.env()};
  BOOST_TEST(call(limited, failing()).error().cause()->message() == "failure 1");
}

BOOST_AUTO_TEST_CASE(the_latest_order_holds_for_one_partition_or_for_all) {
  circuit_breaker_options options{.min_calls = 1, .partition = host_of, .max_partitions = 2};
  options.on_state_change = [this](const state_change_event& change) {
    log.push_back(std::string(change.partition) + ' ' + std::string(to_string(change.to)));
  };
  const circuit_breaker by_host(options);
  const pipeline<circuit_breaker> api{by_host, clock.env()};
  const auto passing = [&] {
    std::string hosts;
    for (const char* host : {"x", "y", "z"}) {
      const bool passes = call(api, at_once, host).ok();
      BOOST_TEST(passes == (by_host.state(host) == circuit_state::closed));
      if (passes) hosts += host;
    }
    return hosts;
  };
  by_host.force_open();
  by_host.force_closed("y");
  BOOST_TEST(passing() == "y");
  BOOST_TEST(log == (strings{" open", "y closed"}), each_one);
  by_host.reset("z");
  for (int n = 0; n < 50; ++n) BOOST_TEST(!call(api, never_called, std::to_string(n)));
  BOOST_TEST(passing() == "yz");
  BOOST_TEST(!call(api, failing(), "z"));
  BOOST_TEST(passing() == "y");
  by_host.force_open();
  BOOST_TEST(passing() == "");
  by_host.force_closed();
  by_host.force_open("x");
  BOOST_TEST(passing() == "yz");
  by_host.reset();
  BOOST_TEST(passing() == "xyz");
}

BOOST_AUTO_TEST_CASE(each_of_the_librarys_codes_is_retried_and_counted_by_what_it_means) {
  const auto treatment = [&](errc code) {
    const pipeline<steady_retry, circuit_breaker> api{
        retry_options{2, 0ms}, circuit_breaker_options{.min_calls = 1}, clock.env()};
    const int_task op = [code](const call_info&) -> task<int> { failure(code).raise(); };
    const bool is_retried = call(api.with(circuit_breaker_options()), op).attempts() == 2;
    std::ignore = call(api, op);
    const bool counts = api.get<circuit_breaker>().state() == circuit_state::open;
    return std::string(is_retried ? "retried " : "") + (counts ? "counted" : "");
  };
  for (const errc code : {errc::not_found, errc::reentrant}) BOOST_TEST(treatment(code) == "");
  for (const errc code : {errc::journal_corrupt, errc::journal_incompatible})
    BOOST_TEST(treatment(code) == "counted");
  for (const errc code : {errc::not_ready, errc::journal_conflict, errc::too_many_partitions})
    BOOST_TEST(treatment(code) == "retried ");
  for (const errc code :
       {errc::journal_failed, errc::mailbox_full, errc::no_reply, errc::actor_stopped})
    BOOST_TEST(treatment(code) == "retried counted");
}

BOOST_AUTO_TEST_CASE(no_stale_value_stands_in_for_one_that_is_not_found) {
  const pipeline<cache<LruStore>> api{cache_options{.ttl = 1s, .stale_if_error = 1h}, clock.env()};
  BOOST_TEST(call(api, at_once).ok());
  clock.advance(1s);
  const int_task missing = [](const call_info&) -> task<int> { failure(errc::not_found).raise(); };
  BOOST_TEST(failed_with(call(api, missing), errc::not_found));
  BOOST_TEST(!call(api, failing()));
}

BOOST_AUTO_TEST_CASE(a_returned_error_code_is_the_failure_and_a_zero_one_a_success) {
  const pipeline<cache<LruStore>, steady_retry> api{cache_options{.ttl = 1h},
                                                    retry_options{2, 0ms}};
  const auto refused = std::make_error_code(std::errc::connection_refused);
  const result<void> first = api.run("k", [&] { return refused; });
  BOOST_TEST((failed_with(first, refused) && first.attempts() == 2));
  const auto awaited = []() -> asio::awaitable<boost::system::error_code> {
    co_return asio::error::eof;
  };
  BOOST_TEST(failed_with(api.run("k", awaited), boost::system::error_code(asio::error::eof)));
  BOOST_TEST(failed_with(api.run("k", [] { return std::errc::connection_refused; }), refused));
  BOOST_TEST(api.run("k", [] { return std::error_code(); }).ok());
  BOOST_TEST(api.run("value", [&]() -> result<std::error_code> { return refused; }).value() ==
             refused);
}

BOOST_AUTO_TEST_CASE(an_update_keeps_the_functions_and_objects_that_it_leaves_empty) {
  const auto budget = std::make_shared<retry_budget>();
  const auto never = [](auto&&...) { return false; };
  const pipeline<observe, cache<LruStore>, steady_retry, hedge, balance, circuit_breaker> api{
      logging(),
      cache_options{.ttl = 1s, .failure_ttl = [](const failure&) { return 1min; }},
      retry_options{.should_retry = never, .budget = budget},
      hedge_options{.budget = budget},
      balance_options{.replicas = {"a"}, .is_healthy = never},
      circuit_breaker_options{.min_calls = 1, .should_count = never},
      clock.env()};
  api.update(observe_options(), cache_options{.ttl = 2s}, retry_options{.attempts = 2},
             hedge_options{.delay = 2s}, balance_options{.replicas = {"b"}},
             circuit_breaker_options{.min_calls = 1});
  BOOST_TEST(call(api, failing()).attempts() == 1);
  BOOST_TEST(call(api, never_called).source() == source::cache);
  BOOST_TEST(api.get<circuit_breaker>().state() == circuit_state::closed);
  BOOST_TEST(!log.empty());
  BOOST_TEST(api.get<steady_retry>().current_options().budget == budget);
  BOOST_TEST(api.get<hedge>().current_options().budget == budget);
  BOOST_CHECK(api.get<balance>().current_options().is_healthy);

  api.get<steady_retry>().update({.attempts = 2, .retry_if = std::not_fn(never)});
  BOOST_TEST(call(api, failing(), "other").attempts() == 2);
}

BOOST_AUTO_TEST_CASE(a_forced_refresh_joins_no_run_and_replaces_the_stored_value) {
  const five_policies api = five();
  const caller& early = start(api, "k", taking(2s, 1));
  const call_options anew{.values = {force_refresh{}}};
  BOOST_TEST(api.run("k", taking(1s, 2), anew).value() == 2);
  clock.run();
  BOOST_TEST(early.value() == 1);
  BOOST_TEST(call(api, never_called).value() == 2);
  BOOST_TEST(!api.run("k", failing(), anew));
  BOOST_TEST(api.run("k", taking(1s, 3), anew).value() == 3);
  BOOST_TEST(call(api, never_called).value() == 3);
}

BOOST_AUTO_TEST_SUITE_END()
