#include <map>

#include "open_load.hpp"

namespace {

struct replica_rig : load_rig {
  enum class health : unsigned char { well, slow, refuses, hangs };

  task<int> serve(std::string address) {
    ++attempts[address];
    visited.push_back(address);
    const health is = state[address];
    if (is == health::refuses) throw std::runtime_error("connection refused");
    const double factor = is == health::hangs ? 1e4 : is == health::slow ? 10 : 1;
    co_await sleep_for(latency * factor * (0.75 + random.fraction() / 2));
    co_return 1;
  }

  double share_of(const std::string& address) {
    return attempts[address] / static_cast<double>(visited.size());
  }

  void forget() {
    attempts.clear();
    visited.clear();
  }

  pipeline<observe, steady_retry, balance, timeout> balanced(const balance_options& options,
                                                             int tries = 2) {
    const auto on_replica = [this](const replica_event& event) {
      log.push_back(std::string(event.address) + ' ' + std::string(event.kind()));
      if (event.is_ejected) ejections_ms.push_back(in_ms(event.ejected_for));
    };
    return {observe_options{on_events(on_replica)}, retry_options{.attempts = tries, .delay = 0ms},
            options, timeout_options{20 * latency}, clock.env()};
  }

  const strings five{"a", "b", "c", "d", "e"};
  time_span latency = 10ms;
  std::map<std::string, health> state;
  std::map<std::string, int> attempts;
  strings visited;
  std::vector<double> ejections_ms;
  const int_task upstream = [this](const call_info& info) {
    return serve(info.get<replica>()->address);
  };
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(balancing, replica_rig)

BOOST_AUTO_TEST_CASE(a_dead_and_a_slow_replica_get_little_and_then_their_shares_back) {
  for (const auto& [usual, gap, death] : {std::tuple(1ms, 10ms, health::refuses),
                                          {1000ms, 20ms, health::hangs},
                                          {100ms, 10ms, health::refuses},
                                          {10ms, 50ms, health::hangs}}) {
    BOOST_TEST_INFO_SCOPE("latency " << usual.count() << " ms");
    latency = usual;
    const auto api = balanced({.replicas = five});
    state = {{"a", death}, {"b", health::slow}};
    forget();
    BOOST_TEST(drive(api, upstream, 1min, gap).success_rate() == 1);
    BOOST_TEST(share_of("a") < 0.02);
    BOOST_TEST(share_of("b") < 0.05);
    state.clear();
    drive(api, upstream, 40s, gap);
    forget();
    drive(api, upstream, 20s, gap);
    for (const std::string& each : five) BOOST_TEST(std::abs(share_of(each) - 0.2) < 0.06);
    clock.run();
  }
}

BOOST_AUTO_TEST_CASE(an_ejection_grows_and_a_replica_is_eased_back_in) {
  const auto api = balanced({.replicas = {"a", "b"}});
  state["a"] = health::refuses;
  drive(api, upstream, 30s, 8ms);
  ejections_ms.resize(5);
  BOOST_TEST(ejections_ms == std::vector<double>({1000, 2000, 4000, 8000, 10'000}), each_one);
  state.clear();
  while (log.back() != "a returned") drive(api, upstream, 20ms, 5ms);
  forget();
  drive(api, upstream, 900ms, 5ms);
  BOOST_TEST((share_of("a") > 0 && share_of("a") < 0.3));
  drive(api, upstream, 3s, 5ms);
  forget();
  drive(api, upstream, 2s, 5ms);
  BOOST_TEST(share_of("a") > 0.4);
}

BOOST_AUTO_TEST_CASE(with_most_ejected_it_uses_all_and_recovers_at_once) {
  const auto api = balanced({.replicas = five});
  for (const std::string& each : five) state[each] = health::refuses;
  drive(api, upstream, 30s, 50ms);
  state.clear();
  forget();
  BOOST_TEST(drive(api, upstream, 1s, 10ms).success_rate() == 1);
  BOOST_TEST(attempts.size() >= 3U);
}

BOOST_AUTO_TEST_CASE(retries_and_hedges_try_every_replica_before_one_again) {
  for (const std::string& each : five) state[each] = health::refuses;
  const pipeline<hedge, balance> hedged{hedge_options{1ms, 4}, balance_options{five}, clock.env()};
  const auto retried = balanced({.replicas = five}, 5);
  for (int n = 0; n < 40; ++n) {
    forget();
    if (n == 20) state.clear();
    std::ignore = n < 20 ? call(retried, upstream) : call(hedged, upstream);
    BOOST_TEST((attempts.size() == 5U && visited.size() == 5U));
  }
}

BOOST_AUTO_TEST_CASE(one_replicas_open_breaker_neither_ends_nor_delays_a_call) {
  const circuit_breaker inside(
      {.partition_by = [](const call_info& info) { return info.get<replica>()->address; }});
  inside.force_open("a");
  const balance_options two{.replicas = {"a", "b"}, .eject_after = 1000};
  const pipeline<balance, circuit_breaker> direct{two, inside, clock.env()};
  const pipeline<circuit_breaker> of_client{inside};
  const int_task nested = [&](const call_info&) -> task<int> {
    co_return *co_await of_client.as_task(upstream);
  };
  const auto retried = balanced(two);
  for (int n = 0; n < 20; ++n) {
    BOOST_TEST(call(direct, upstream).attempts() == 1);
    BOOST_TEST(call(retried, nested).ok());
  }
  BOOST_TEST(now_ms() < 40 * 13);
  inside.force_open();
  BOOST_TEST(failed_with(call(retried, nested), errc::circuit_open));
}

BOOST_AUTO_TEST_CASE(shares_follow_weights_at_any_concurrency) {
  for (const time_span gap : {100'000us, 500us}) {
    forget();
    drive(balanced({.replicas = {"a", "b", "c", "d"}, .weights = {1, 3, 4, 0}}), upstream,
          2000 * gap, gap);
    BOOST_TEST(std::abs(share_of("a") - 0.125) < 0.04);
    BOOST_TEST(std::abs(share_of("c") - 0.5) < 0.05);
    BOOST_TEST(share_of("d") == 0);
  }
}

BOOST_AUTO_TEST_CASE(the_list_changes_under_calls_and_those_that_stay_keep_their_state) {
  const auto api = balanced({.replicas = {"a", "b", "c"}, .eject_for = 1h});
  state = {{"a", health::refuses}, {"b", health::hangs}};
  while (log.empty()) drive(api, upstream, 1ms, 1ms);
  api.update(balance_options{.replicas = {"d", "a"}, .eject_for = 1h});
  forget();
  drive(api, upstream, 1s, 5ms);
  BOOST_TEST(share_of("d") == 1);
  strings ejected;
  api.read_gauges([&](const gauge& each) {
    if (each.kind == "ejected" && each.value != 0) ejected.emplace_back(*each.partition);
  });
  BOOST_TEST(ejected == strings{"a"}, each_one);
}

BOOST_AUTO_TEST_CASE(affinity_moves_only_the_keys_that_it_must) {
  const auto api = balanced({.replicas = five, .affinity = true});
  const auto owners = [&] {
    forget();
    for (int key = 0; key < 500; ++key) std::ignore = call(api, upstream, std::to_string(key));
    return visited;
  };
  const strings before = owners();
  for (const std::string& each : five) BOOST_TEST(std::abs(share_of(each) - 0.2) < 0.06);
  api.update(balance_options{{"f", "e", "d", "c", "b"}, {4, 1, 1, 1, 1}, true});
  const strings after = owners();
  BOOST_TEST(std::abs(share_of("f") - 0.5) < 0.07);
  for (std::size_t key = 0; key < before.size(); ++key) {
    BOOST_TEST((after[key] == before[key] || before[key] == "a" || after[key] == "f"));
  }
}

BOOST_AUTO_TEST_CASE(hurried_callers_and_healthy_failures_eject_nothing) {
  const auto api = balanced({.replicas = five});
  drive(api, upstream, 5s, 5ms,
        [this] { return call_options{random() % 8 != 0 ? time_span(2ms) : forever}; });
  const int_task missing = [](const call_info&) -> task<int> { failure(errc::not_found).raise(); };
  drive(api, missing, 1s, 5ms);
  BOOST_TEST(log.empty());
}

BOOST_AUTO_TEST_CASE(bad_lists_are_refused) {
  BOOST_TEST(refuses([] { balance({.replicas = {}}); }, "at least one address"));
  BOOST_TEST(refuses([] { balance({.replicas = {"a", "b", "a"}}); }, "a twice"));
  BOOST_TEST(refuses([] { balance({.replicas = {"a", "b"}, .weights = {1}}); }, "each of the 2"));
  BOOST_TEST(refuses([] { balance({.replicas = {"a"}, .weights = {0}}); }, "all zero"));
}

BOOST_AUTO_TEST_CASE(a_retry_stays_with_a_sound_replica_while_the_other_is_ejected) {
  const auto api = balanced({.replicas = {"a", "b"}, .eject_for = 1h});
  state["b"] = health::refuses;
  drive(api, upstream, 1s, 5ms);
  BOOST_TEST(log == strings{"b ejected"}, each_one);
  forget();
  const int_task hiccups = [&, first = failing()](const call_info& info) {
    return info.attempt() == 1 ? first(info) : upstream(info);
  };
  for (int n = 0; n < 100; ++n) BOOST_TEST(call(api, hiccups).ok());
  BOOST_TEST(share_of("a") == 1);
}

BOOST_AUTO_TEST_CASE(quick_answers_that_took_no_work_attract_no_calls) {
  const int_task empty_on_a = [this](const call_info& info) -> task<int> {
    if (info.get<replica>()->address != "a") co_return co_await upstream(info);
    ++attempts["a"];
    visited.emplace_back("a");
    co_await sleep_for(100us);
    failure(errc::not_found).raise();
  };
  for (const strings& replicas : {strings{"a", "b"}, five}) {
    forget();
    drive(balanced({.replicas = replicas}), empty_on_a, 4s, 2ms);
    BOOST_TEST(share_of("a") < 1.2 / static_cast<double>(replicas.size()));
  }
}

BOOST_AUTO_TEST_SUITE_END()
