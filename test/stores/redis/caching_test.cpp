#include <map>

#include "redis_rig.hpp"

namespace {

using text_map = std::map<std::string, std::string>;
using bulk_text_load = std::function<text_map(std::span<const std::string>, const call_info&)>;

text_load tagged_as(const std::string& name, const std::string& value) {
  return [name, value](const call_info& info) {
    info.tag(name);
    return value;
  };
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(redis_caching, redis_rig)

BOOST_AUTO_TEST_CASE(a_tag_reaches_every_process_and_its_memory) {
  const auto far = connected(options());
  const auto plain = cached(far);
  const auto near = cached(in_front_of(connected(options())));
  BOOST_TEST(*near.run("a", tagged_as("t", "old")) == "old");
  BOOST_TEST(*plain.run("b", tagged_as("u", "kept")) == "kept");
  BOOST_TEST(*near.run("b", giving("a miss")) == "kept");
  BOOST_TEST(sync_wait(far->size()) == 2U);

  server({"CONFIG", "RESETSTAT"});
  BOOST_TEST(*near.run("a", giving("a miss")) == "old");
  BOOST_TEST(server({"INFO", "commandstats"}).find("cmdstat_eval") == std::string::npos);

  BOOST_TEST(plain.invalidate_tag("t").ok());
  wait_until([&] { return *near.run("a", tagged_as("t", "new")) == "new"; });
  BOOST_TEST(*plain.run("a", giving("a miss")) == "new");
  BOOST_TEST(near.invalidate_tag("t").ok());
  BOOST_TEST(*near.run("a", giving("newest")) == "newest");
  BOOST_TEST(*plain.run("b", giving("a miss")) == "kept");
}

BOOST_AUTO_TEST_CASE(another_process_fences_a_load_with_a_tag_or_a_put) {
  const auto here = cached(in_front_of(connected(options())));
  const auto there = cached(connected(options()));
  const auto overtaken_by = [&](const std::function<result<void>()>& change) -> text_load {
    return [change](const call_info& info) {
      BOOST_TEST(change().ok());
      info.tag("t");
      return "old";
    };
  };
  BOOST_TEST(*here.run("a", overtaken_by([&] { return there.invalidate_tag("t"); })) == "old");
  BOOST_TEST(*here.run("a", tagged_as("t", "new")) == "new");
  BOOST_TEST(*there.run("a", giving("a miss")) == "new");
  BOOST_TEST(*here.run("b", overtaken_by([&] { return there.put("b", "put"); })) == "old");
  BOOST_TEST(*here.run("b", giving("a miss")) == "put");
}

BOOST_AUTO_TEST_CASE(a_lost_token_makes_misses_once_and_tags_take_bounded_room) {
  const auto api = cached(in_front_of(connected(options())));
  BOOST_TEST(*api.run("a", tagged_as("t", "v")) == "v");
  const std::string token = "app:" + key_of_tag("t");
  BOOST_TEST(std::stol(server({"PTTL", token})) > std::stol(server({"PTTL", "app:a"})));
  server({"DEL", token});
  BOOST_TEST(*cached(connected(options())).run("a", giving("reloaded")) == "reloaded");
  BOOST_TEST(*api.run("b", tagged_as("t", "v")) == "v");
  BOOST_TEST(*api.run("b", giving("a miss")) == "v");

  on_threads(8, [&](int thread) {
    for (int n = 0; n < 700; ++n) api.invalidate_tag(make_key(thread, n)).value();
  });
  BOOST_TEST(server.keys().size() == 4U);
  BOOST_TEST(std::stoi(server({"HLEN", "app:~tags"})) <= 4098);
  BOOST_TEST(*api.run("b", giving("a miss")) == "v");
}

BOOST_AUTO_TEST_CASE(a_tag_that_redis_refused_is_kept_until_it_can_be_sent) {
  const auto here = cached(in_front_of(connected(options())));
  const auto there = cached(connected(options()));
  for (const char* key : {"a", "b"}) BOOST_TEST(*here.run(key, tagged_as("t", "old")) == "old");
  server({"CONFIG", "SET", "min-replicas-to-write", "1"});
  BOOST_TEST(!here.invalidate_tag("t"));
  BOOST_TEST(*here.run("a", giving("new")) == "new");
  server({"CONFIG", "SET", "min-replicas-to-write", "0"});
  wait_until([&] { return *there.run("b", giving("new")) == "new"; });
  BOOST_TEST(server({"HEXISTS", "app:~tags", "era"}) == "1");
}

BOOST_AUTO_TEST_CASE(a_put_that_fails_leaves_no_old_value_with_tags_or_without) {
  const auto api = cached(in_front_of(connected(options())));
  for (const value_terms& terms : {value_terms(), value_terms{.tags = {"t"}}}) {
    BOOST_TEST(api.put("k", "old").ok());
    server({"CONFIG", "SET", "min-replicas-to-write", "1"});
    BOOST_TEST(!api.put("k", "new", terms));
    BOOST_TEST(*api.run("k", giving("a miss")) == "a miss");
    server({"CONFIG", "SET", "min-replicas-to-write", "0"});
    server.await({"EXISTS", "app:k"}, "0");
  }
}

BOOST_AUTO_TEST_CASE(only_a_tagged_value_is_of_format_2) {
  const auto api = cached(connected(options()));
  const text_load brief = [](const call_info& info) { return info.keep_for(1min), "v"; };
  BOOST_TEST(*api.run("plain", brief) == "v");
  BOOST_TEST(server({"GET", "app:plain"}) == "hf1:string\nv");
  BOOST_TEST(std::stoi(server({"TTL", "app:plain"})) <= 60);

  const std::string never = "9223372036854775807\n";
  const std::string stored = "hf2:tagged\n1\n77\n1\nthf1:dated\n" + never + never + "hf1:string\nv";
  server({"SET", "app:" + key_of_tag("t"), "hf2:tag\n77"});
  BOOST_TEST(api.put("tagged", "v", {.tags = {"t"}}).ok());
  BOOST_TEST(server({"GET", "app:tagged"}) == stored);
  BOOST_TEST(*api.run("tagged", giving("a miss")) == "v");
  BOOST_TEST(!from_stored_bytes<std::string>(stored));
  BOOST_TEST(!to_stored_bytes(stored_entry<std::string>{"v", {.expires = time_point()}})
                  .starts_with("hf2:"));
}

BOOST_AUTO_TEST_CASE(crossing_bulk_loads_in_two_processes_load_each_key_once) {
  std::vector<std::string> keys;
  keys.reserve(300);
  for (int n = 0; n < 300; ++n) keys.push_back(std::to_string(n));
  std::atomic<std::size_t> loaded = 0;
  const bulk_text_load load = [&](std::span<const std::string> wanted, const call_info&) {
    text_map found;
    for (const std::string& key : wanted) found[key] = key;
    loaded += wanted.size();
    return found;
  };
  const std::array apis{cached(connected(options())), cached(connected(options()))};
  std::atomic<int> wrong = 0;
  on_threads(2, [&](int process) {
    const auto mine = process == 0 ? keys : std::vector(keys.rbegin(), keys.rend());
    const auto all = apis.at(static_cast<std::size_t>(process)).run_many(mine, load);
    for (std::size_t at = 0; at < mine.size(); ++at) wrong += int{all[at].value_or("") != mine[at]};
  });
  BOOST_TEST(wrong == 0);
  BOOST_TEST(loaded == keys.size());

  // A frozen server answers nothing, so the reads that fill the queue were sent without waiting.
  redis_options narrow = options();
  narrow.max_pending = keys.size() - 1;
  const auto store = connected(narrow);
  server.process->freeze();
  const std::jthread thaw([&] {
    wait_until([&] { return store->counters().queue_full != 0; });
    server.process->signal(SIGCONT);
  });
  BOOST_TEST(cached(store).run_many(keys, load).front().source() == source::cache);
}

BOOST_AUTO_TEST_CASE(a_refresh_in_the_background_stores_for_the_fleet) {
  const cache_options refreshing{.ttl = 1h, .refresh_after = 1ns, .refresh_in_background = true};
  const auto far = connected(options());
  const pipeline<cache<tiered>> api{refreshing, in_front_of(far)};
  BOOST_TEST(api.put("k", "old").ok());
  const auto revalidate = [](const call_info& info) {
    return *info.previous<std::string>() + "er";
  };
  BOOST_TEST(*api.run("k", owned(revalidate)) == "old");
  BOOST_TEST(drain(1min));
  BOOST_TEST(server({"GET", "app:k"}).ends_with("\nolder"));
}

BOOST_AUTO_TEST_SUITE_END()
