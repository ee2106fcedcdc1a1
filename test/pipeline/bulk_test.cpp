#include <boost/algorithm/string/join.hpp>

#include <map>
#include <set>

#include "../policies/cache_rig.hpp"

namespace {

using key_span = std::span<const std::string>;
using int_map = std::map<std::string, int>;
using bulk_task = std::function<task<int_map>(key_span, const call_info&)>;
using int_results = std::vector<result<int>>;

template <class Store>
struct bulk_rig : cache_rig<Store> {
  /// Gives each key that is a number as its value, after `span`, and notes what it was asked for.
  bulk_task numbers(time_span span = 10ms) {
    return [this, span](key_span keys, const call_info& info) -> task<int_map> {
      asked.push_back(boost::join(strings(keys.begin(), keys.end()), " "));
      co_await sleep_for(span);
      if (std::exchange(fails_once, false)) throw std::runtime_error("down");
      info.tag("numbers");
      int_map found;
      for (const std::string& key : keys) {
        if (const auto number = codec<int>::decode(key)) found[key] = *number;
      }
      co_return found;
    };
  }

  template <class Pipeline>
  const int_results& start_many(const Pipeline& api, const strings& keys, const bulk_task& op,
                                const std::stop_token& stop = {}) {
    int_results& into = batches.emplace_back();
    const std::function<void(int_results)> keep = [&into](int_results all) {
      into = std::move(all);
    };
    api.async_run_many(keys, op, stop, asio::bind_executor(this->clock.get_executor(), keep));
    this->clock.advance(0ms);
    return into;
  }

  static std::string listed(const int_results& all) {
    strings texts;
    for (const result<int>& each : all) texts.push_back(bulk_rig::text_of(each));
    return boost::join(texts, ", ");
  }

  strings asked;
  bool fails_once = false;
  std::deque<int_results> batches;
};

using bulk_rigs = std::tuple<bulk_rig<LruStore>, bulk_rig<RemoteStore>>;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(bulk_loads, bulk_rig<LruStore>)

BOOST_FIXTURE_TEST_CASE_TEMPLATE(one_call_loads_what_is_neither_cached_nor_being_loaded, Rig,
                                 bulk_rigs, Rig) {
  const auto api = this->cached({.ttl = 1h});
  std::ignore = this->got(api, "1");
  this->start(api, "2", this->taking(100ms, 22));
  this->clock.advance(5ms);
  const int_results& all = this->start_many(api, {"4", "1", "x", "2", "3", "4"}, this->numbers());
  this->clock.run();
  BOOST_TEST(this->listed(all) == "4 fresh, 1 cache, not found, 22 fresh, 3 fresh, 4 fresh");
  BOOST_TEST((all[0].attempts() == 1 && all[1].attempts() == 0 && all[4].attempts() == 1));
  BOOST_TEST(this->listed(api.run_many({"3", "4"}, this->numbers())) == "3 cache, 4 cache");
  BOOST_TEST(api.run_many({}, this->numbers()).empty());
  BOOST_TEST(this->asked == strings{"4 x 3"}, each_one);
  BOOST_TEST(refuses([&] { api.run_many({"5", ""}, this->numbers()); }, "the key"));
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(crossing_loads_load_each_key_once, Rig, bulk_rigs, Rig) {
  const auto api = this->cached({.ttl = 1h});
  random_source random(1);
  std::vector<strings> wanted(40);
  for (strings& keys : wanted) {
    for (int n = 0; n < 8; ++n) keys.push_back(std::to_string(random() % 60));
    this->start_many(api, keys, this->numbers(1ms * (random() % 30)));
    this->clock.advance(1ms * (random() % 2));
  }
  this->clock.run();
  std::set<std::string> distinct;
  for (std::size_t batch = 0; batch < wanted.size(); ++batch) {
    for (std::size_t at = 0; at < 8; ++at)
      BOOST_TEST(std::to_string(*this->batches[batch].at(at)) == wanted[batch][at]);
    distinct.insert(wanted[batch].begin(), wanted[batch].end());
  }
  const std::string loaded = boost::join(this->asked, " ");
  BOOST_TEST(std::ranges::count(loaded, ' ') + 1 == std::ssize(distinct));
  BOOST_TEST(this->asked.size() <= wanted.size());
}

BOOST_AUTO_TEST_CASE(the_inner_policies_wrap_the_one_call_and_the_outer_ones_each_key) {
  const pipeline<observe, fallback<int>, cache<LruStore>, dedupe, steady_retry, bulkhead> api{
      logging(), fallback_options<int>{-1}, cache_options{.ttl = 1h}, bulkhead_options{1},
      clock.env()};
  fails_once = true;
  const int_results all = api.run_many({"1", "2", "x"}, numbers());
  BOOST_TEST(listed(all) == "1 fresh, 2 fresh, -1 fallback");
  BOOST_TEST((all[0].attempts() == 2 && all[1].attempts() == 2));
  BOOST_TEST(asked == strings(2, "1 2 x"), each_one);
  BOOST_TEST((std::ranges::count(log, "outcome") == 3 && std::ranges::count(log, "retry") == 1));
}

BOOST_AUTO_TEST_CASE(a_failure_or_a_deadline_spares_hits_and_stale_values) {
  const auto api = cached({.ttl = 10s, .stale_if_error = 1h});
  api.put("1", 1);
  clock.advance(11s);
  api.put("2", 2);
  fails_once = true;
  BOOST_TEST(listed(api.run_many({"1", "2", "3"}, numbers())) == "1 stale, 2 cache, down");
  const int_results late = api.run_many({"1", "2", "3", "4"}, numbers(1min), {.within = 50ms});
  BOOST_TEST((*late[0] == 1 && *late[1] == 2 && failed_with(late[3], errc::total_timeout)));
  BOOST_TEST(now_ms() == 11'060);
}

BOOST_AUTO_TEST_CASE(the_keys_of_a_stopped_load_pass_to_its_joiners_together) {
  const auto api = cached({.ttl = 1h});
  std::stop_source stop;
  const int_results& first = start_many(api, {"1", "2", "3"}, numbers(1min), stop.get_token());
  const int_results& second = start_many(api, {"3", "2", "4"}, numbers());
  const caller& single = start(api, "1", taking(1ms, 11));
  stop.request_stop();
  clock.run();
  BOOST_TEST(listed(first) == "cancelled, cancelled, cancelled");
  BOOST_TEST(listed(second) == "3 fresh, 2 fresh, 4 fresh");
  BOOST_TEST(single.value() == 11);
  BOOST_TEST(asked == strings({"1 2 3", "4", "3 2"}), each_one);
}

BOOST_AUTO_TEST_CASE(each_key_is_fenced_tagged_and_found_missing_by_itself) {
  const auto api = cached({.ttl = 1h, .failure_ttl = [](const failure&) { return 1min; }});
  start_many(api, {"1", "2", "3", "x"}, numbers());
  api.invalidate("1");
  api.put("2", 22);
  clock.run();
  BOOST_TEST(listed(api.run_many({"1", "2", "3", "x"}, numbers())) ==
             "1 fresh, 22 cache, 3 cache, not found");
  api.invalidate_tag("numbers");
  api.run_many({"1", "2", "3", "x"}, numbers());
  BOOST_TEST(asked == strings({"1 2 3 x", "1", "1 3 x"}), each_one);
}

BOOST_AUTO_TEST_CASE(each_key_may_have_terms_of_its_own_but_not_all_the_tags_of_all) {
  const auto api = cached({.ttl = 1h});
  const bulk_task usual = numbers();
  bool is_for_all = false;
  const bulk_task load = [&](key_span keys, const call_info& info) {
    for (const std::string& key : keys) is_for_all ? info.tag(key) : info.tag(key, "of " + key);
    info.keep_for("1", 1min);
    info.keep_for(1h);
    return usual(keys, info);
  };
  api.run_many({"1", "2", "3"}, load);
  api.invalidate_tag("of 2");
  clock.advance(2min);
  BOOST_TEST(listed(api.run_many({"1", "2", "3"}, load)) == "1 fresh, 2 fresh, 3 cache");
  api.invalidate_tag("numbers");
  BOOST_TEST(listed(api.run_many({"3"}, load)) == "3 fresh");

  is_for_all = true;
  strings many;
  for (int n = 100; n < 200; ++n) many.push_back(std::to_string(n));
  BOOST_TEST(text_of(api.run_many(many, load).front()).find("tag(key, name)") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(an_operation_that_asks_for_any_of_its_keys_is_refused) {
  const auto api = cached({.ttl = 1h});
  const bulk_task selfish = [&](key_span keys, const call_info&) -> task<int_map> {
    const bulk_task inner = numbers();
    const strings wanted{keys[0], keys[1], "9"};
    const int_results all = co_await api.as_task_many(wanted, inner);
    BOOST_TEST((failed_with(all[0], errc::reentrant) && failed_with(all[1], errc::reentrant)));
    co_return int_map{{keys[0], *all[2]}};
  };
  BOOST_TEST(listed(api.run_many({"1", "2"}, selfish)) == "9 fresh, not found");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(an_owned_operation_refreshes_its_keys_together_in_the_background,
                                 Rig, bulk_rigs, Rig) {
  const auto api = this->cached({.ttl = 10s, .refresh_after = 5s, .refresh_in_background = true});
  for (const char* key : {"1", "2"}) std::ignore = this->call(api, this->taking(0ms, 0), key);
  this->clock.advance(6s);
  const auto load = [](const bulk_task& op, key_span keys, const call_info& info) {
    return op(keys, info);
  };
  const int_results all = api.run_many({"1", "2"}, owned(load, this->numbers(500ms)));
  BOOST_TEST(this->listed(all) == "0 cache, 0 cache");
  BOOST_TEST(this->now_ms() < 6100);
  this->clock.run();
  BOOST_TEST(this->listed(api.run_many({"1", "2"}, this->numbers())) == "1 cache, 2 cache");
  BOOST_TEST(this->asked == strings{"1 2"}, each_one);
}

BOOST_FIXTURE_TEST_CASE(more_keys_than_the_store_takes_at_once_are_still_one_call,
                        bulk_rig<RemoteStore>) {
  strings keys;
  for (int n = 0; n < 2500; ++n) keys.push_back(std::to_string(n));
  const auto api = cached({.ttl = 1h});
  BOOST_TEST(*api.run_many(keys, numbers()).back() == 2499);
  BOOST_TEST(asked.size() == 1U);
  const double loaded_at = now_ms();
  BOOST_TEST(api.run_many(keys, numbers()).back().source() == source::cache);
  BOOST_TEST(now_ms() - loaded_at == 3);
}

BOOST_AUTO_TEST_CASE(functions_on_several_threads_load_each_key_once_and_may_fail_single_keys) {
  const pipeline<cache<LruStore>> api{cache_options{.ttl = 1h}};
  std::array<std::atomic<int>, 400> loads{};
  std::atomic<int> wrong = 0;
  const auto load = [&](key_span keys) {
    std::unordered_map<std::string, result<int>> found{{"bad", failure(errc::injected)}};
    for (const std::string& key : keys) {
      if (found.emplace(key, codec<int>::decode(key).value_or(0)).second)
        ++loads.at(std::stoul(key));
    }
    return found;
  };
  on_threads(4, [&](int thread) {
    for (int first = 0; first < 400; first += 4) {
      const std::array keys{make_key(first + thread), make_key(first + (thread + 1) % 4),
                            make_key("bad")};
      const int_results all = api.run_many(keys, load);
      wrong += int{*all[0] != first + thread || !failed_with(all[2], errc::injected)};
    }
  });
  BOOST_TEST(wrong == 0);
  BOOST_TEST(std::ranges::all_of(loads, [](const std::atomic<int>& count) { return count == 1; }));
}

BOOST_AUTO_TEST_SUITE_END()
