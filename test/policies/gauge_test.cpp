#include "policy_rig.hpp"

namespace {

struct gauge_rig : policy_rig {
  /// The value of `holdfast_SERIES`, or "none".
  std::string value_of(const std::string& series) const {
    const std::string text = metrics.render();
    const std::size_t at = text.find("\nholdfast_" + series + ' ');
    if (at == std::string::npos) return "none";
    const std::size_t end = text.find('\n', at + 1);
    const std::size_t start = text.rfind(' ', end) + 1;
    return text.substr(start, end - start);
  }

  std::string value_of(const std::string& name, const std::string& labels) const {
    return value_of(name + R"({pipeline="api")" + labels + '}');
  }

  prometheus_metrics metrics;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(gauges, gauge_rig)

BOOST_AUTO_TEST_CASE(the_counters_of_known_events_start_at_zero) {
  metrics.observer("api");
  for (const char* event :
       {R"("state_change",kind="open")", R"("rejection",kind="bulkhead_full")",
        R"("timeout",kind="total")", R"("store_failure")", R"("over_budget")"}) {
    BOOST_TEST(value_of("events_total", std::string(",event=") + event) == "0");
  }
}

BOOST_AUTO_TEST_CASE(a_tracked_pipeline_shows_its_policies_and_its_store) {
  const pipeline<observe, cache<LruStore>, retry<>, circuit_breaker, bulkhead, rate_limit> api{
      observe_options{metrics.observer("api")},
      cache_options{.ttl = 1h},
      std::make_shared<LruStore>(LruStore::options{.max_size = 2}),
      retry_options{.attempts = 1, .budget = std::make_shared<retry_budget>()},
      bulkhead_options{.max_concurrent = 2, .max_queued = 5},
      rate_limit_options{.calls = 10, .per = 10h},
      clock.env()};
  metrics.track("api", api);
  for (const char* key : {"a", "b", "c"}) BOOST_TEST(call(api, at_once, key).ok());
  BOOST_TEST(!call(api, failing(), "d"));
  for (const char* key : {"e", "f", "g"}) start(api, key, taking(1s, 1));
  api.get<circuit_breaker>().force_open();

  BOOST_TEST(value_of("calls_in_flight", "") == "3");
  BOOST_TEST(value_of("cache_entries", "") == "2");
  BOOST_TEST(value_of("cache_evictions_total", "") == "1");
  BOOST_TEST(value_of("retry_budget_tokens", R"(,policy="retry")") == "9");
  BOOST_TEST(value_of("breaker_state", R"(,state="open")") == "1");
  BOOST_TEST(value_of("breaker_state", R"(,state="closed")") == "0");
  BOOST_TEST(value_of("bulkhead_permits_in_use", "") == "2");
  BOOST_TEST(value_of("bulkhead_queue_length", "") == "1");
  BOOST_TEST(value_of("rate_limit_tokens", "") == "4");
  clock.run();
  BOOST_TEST(value_of("calls_in_flight", "") == "0");
  metrics.untrack("api");
  BOOST_TEST(value_of("calls_in_flight", "") == "none");
}

BOOST_AUTO_TEST_CASE(partitions_get_labels_only_if_asked_and_only_so_many) {
  const circuit_breaker breaker({.partition = host_of});
  for (const char* name : {"b\"", "c", "d"}) breaker.force_open(name);
  metrics.track("api", breaker);
  BOOST_TEST(value_of("breaker_state", R"(,state="open")") == "3");
  BOOST_TEST(metrics.render().find("partition") == std::string::npos);

  metrics.track("api", breaker, {.max_partitions = 2});
  BOOST_TEST(value_of("breaker_state", R"(,state="open",partition="b\"")") == "1");
  breaker.force_open("a");
  BOOST_TEST(value_of("breaker_state", R"(,state="open",partition="a")") == "none");
  BOOST_TEST(value_of("breaker_state", R"(,state="open",partition="c")") == "1");
  BOOST_TEST(value_of("breaker_state", R"(,state="open")") == "2");
}

BOOST_AUTO_TEST_CASE(two_of_a_kind_are_told_apart) {
  struct per_host : bulkhead {
    using bulkhead::bulkhead;
  };
  const pipeline<bulkhead, per_host> api{bulkhead_options{.max_concurrent = 9},
                                         per_host({.max_concurrent = 2})};
  metrics.track("api", api);
  BOOST_TEST(value_of("bulkhead_limit", R"(,policy="bulkhead")") == "9");
  BOOST_TEST(value_of("bulkhead_limit", R"(,policy="per_host")") == "2");
}

BOOST_AUTO_TEST_CASE(the_process_shows_its_workers_and_what_is_left_behind) {
  const auto release = std::make_shared<gate>();
  const auto begun = std::make_shared<std::stop_source>();
  const auto waits = [](const std::shared_ptr<gate>& at,
                        const std::shared_ptr<std::stop_source>& stop) {
    stop->request_stop();
    at->wait();
  };
  BOOST_TEST(!pipeline<>().run(owned(waits, release, begun), begun->get_token()));
  BOOST_TEST((value_of("workers_busy") == "1" && value_of("work_left_behind") == "1"));
  release->open();
  BOOST_TEST(drain(1min));
  BOOST_TEST((value_of("workers_busy") == "0" && value_of("work_left_behind") == "0"));
}

BOOST_AUTO_TEST_SUITE_END()
