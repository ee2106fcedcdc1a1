#include "../../docs/examples/custom_stores.hpp"
#include "policy_rig.hpp"

namespace {

struct audit_event {
  static constexpr std::string_view name = "audit \"1\"";
  std::string_view kind() const noexcept { return who; }
  std::string_view who;
};

struct audit {
  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    ctx.emit(audit_event{ctx.key()});
    return next(ctx);
  }
};

struct FullStore : MapStore {
  template <class T>
  void set(std::string_view, const T&, time_span) {
    throw std::runtime_error("full");
  }
};

bool has_line(const std::string& text, const std::string& line) {
  BOOST_TEST_INFO(line);
  return text.find('\n' + line + '\n') != std::string::npos;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(observers, policy_rig)

BOOST_AUTO_TEST_CASE(every_policy_tells_what_it_does) {
  const pipeline<observe, fallback<int>, total_timeout, cache<LruStore>, dedupe, retry<>, hedge,
                 circuit_breaker, rate_limit, bulkhead, timeout, chaos>
      api{logging(),
          fallback_options<int>{0},
          total_timeout_options{1min},
          cache_options{1h},
          hedge_options{10ms},
          circuit_breaker_options{1, 2},
          rate_limit_options{100},
          bulkhead_options{2},
          timeout_options{1s},
          clock.env()};
  const auto told = [&](const strings& expected) {
    BOOST_TEST(std::exchange(log, {}) == expected, each_one);
  };

  start(api, "k", taking(1ms, 1));
  BOOST_TEST(call(api, never_called).ok());
  BOOST_TEST(call(api, never_called).ok());
  told({"miss", "attempt", "miss", "join", "outcome", "outcome", "hit", "outcome"});

  api.get<circuit_breaker>().reset();
  BOOST_TEST(call(api, taking(1h, 1), "slow").source() == source::fallback);
  told({"miss", "attempt", "hedge", "attempt", "timeout:attempt", "timeout:attempt",
        "state_change:open", "retry", "rejection:circuit_open", "fallback", "outcome"});

  api.get<circuit_breaker>().reset();
  BOOST_TEST(
      call(api.with(total_timeout_options{5ms}, chaos_options{0, 1, 1h}), never_called, "slow")
          .ok());
  told({"miss", "chaos:latency", "timeout:total", "fallback", "outcome"});
}

BOOST_AUTO_TEST_CASE(events_are_typed_and_a_users_policy_has_its_own) {
  const auto observer =
      on_events([this](const audit_event& event) { log.emplace_back(event.who); },
                [this](const retry_event& event) {
                  log.push_back(event.error.message() + ", " + std::to_string(event.delay / 1ms));
                },
                [this](const store_failure_event& event) { log.push_back(event.error.message()); },
                [this](const outcome_event& event) {
                  log.push_back(std::to_string(event.attempts) + " in " +
                                std::to_string(event.duration / 1ms));
                });
  const pipeline<observe, audit, cache<FullStore>, steady_retry> api{
      observe_options{observer}, cache_options{1s}, clock.env()};
  BOOST_TEST(call(api, scripted({-1ms, 2ms}), "alice").value() == 2);
  BOOST_TEST(log == (strings{"alice", "failure 1, 100", "full", "2 in 103"}), each_one);
}

BOOST_AUTO_TEST_CASE(a_throwing_observer_changes_nothing_and_sees_no_nested_call) {
  const pipeline<observe, retry<>> api{observe_options{[this](const any_event& event) {
                                         log.emplace_back(event.key());
                                         throw std::runtime_error("ignored");
                                       }},
                                       clock.env()};
  const pipeline<> inner;
  const int_task nested = [&](const call_info&) -> task<int> {
    const result<int> outcome = co_await inner.as_task("inner", at_once);
    co_return *outcome;
  };
  BOOST_TEST(call(api, nested).value() == 1);
  BOOST_TEST(log == (strings{"k", "k"}), each_one);
  BOOST_TEST(refuses([] { observe(observe_options{}); }, "observer"));
}

BOOST_AUTO_TEST_CASE(metrics_count_events_and_time_calls_without_their_keys) {
  prometheus_metrics metrics({1s, 10ms, forever, 10ms});
  const pipeline<observe, steady_retry, bulkhead> api{
      observe_options{metrics.observer("a\"b\\\n\xff")}, retry_options{2}, bulkhead_options{1},
      clock.env()};
  BOOST_TEST(call(api, taking(10ms, 1), "secret").ok());
  start(api, "secret", taking(2s, 1));
  BOOST_TEST(!call(api, never_called, "secret"));

  const std::string text = metrics.render();
  const std::string labels = R"({pipeline="a\"b\\\n",)";
  const std::string duration = "holdfast_call_duration_seconds_";
  BOOST_TEST(has_line(text, "holdfast_events_total" + labels + R"(event="attempt"} 2)"));
  BOOST_TEST(has_line(
      text, "holdfast_events_total" + labels + R"(event="rejection",kind="bulkhead_full"} 2)"));
  BOOST_TEST(has_line(text, duration + "bucket" + labels + R"(outcome="fresh",le="0.01"} 1)"));
  BOOST_TEST(has_line(text, duration + "bucket" + labels + R"(outcome="fresh",le="1"} 1)"));
  BOOST_TEST(has_line(text, duration + "bucket" + labels + R"(outcome="fresh",le="+Inf"} 2)"));
  BOOST_TEST(has_line(text, duration + "sum" + labels + R"(outcome="fresh"} 2.01)"));
  BOOST_TEST(has_line(text, duration + "count" + labels + R"(outcome="rejected"} 1)"));
  BOOST_TEST(text.find("secret") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(metrics_stay_bounded_if_a_policy_makes_up_kinds) {
  prometheus_metrics metrics;
  const pipeline<observe, audit> api{observe_options{metrics.observer("p")}, clock.env()};
  for (int n = 0; n < 300; ++n) start(api, std::to_string(n), at_once);
  const std::string text = metrics.render();
  BOOST_TEST(
      has_line(text, R"(holdfast_events_total{pipeline="p",event="audit \"1\"",kind="250"} 1)"));
  BOOST_TEST(has_line(text, R"(holdfast_events_total{pipeline="p",event="other"} 49)"));
}

BOOST_AUTO_TEST_SUITE_END()
