#include "../docs/examples/custom_stores.hpp"
#include "support/rig.hpp"

namespace {

struct BrokenStore : MapStore {
  template <class T>
  std::optional<T> get(std::string_view) {
    throw std::runtime_error("cannot read");
  }
  template <class T>
  void set(std::string_view, T, time_span) {
    throw std::runtime_error("cannot write");
  }
  static bool erase(std::string_view) { throw std::runtime_error("cannot erase"); }
};

struct ScriptedStore : RemoteStore {
  task<std::optional<std::string>> get(std::string_view key) {
    if (is_down) throw std::runtime_error("down");
    auto bytes = co_await RemoteStore::get(key);
    co_await sleep_for(reply_time);
    co_return bytes;
  }

  task<void> set(std::string_view key, std::string bytes, time_span ttl) {
    if (is_down) throw std::runtime_error("down");
    co_await sleep_for(write_time);
    co_await RemoteStore::set(key, std::move(bytes), ttl);
  }

  task<bool> erase(std::string_view key) {
    if (is_down) throw std::runtime_error("down");
    return RemoteStore::erase(key);
  }

  bool is_down = false;
  time_span reply_time;
  time_span write_time;
};

struct counting_rig : rig {
  template <class T>
  bool is_cached(T value) {
    const auto op = [&] { return value; };
    local.clear();
    const bool was_fresh = local.run("k", op).source() == source::fresh;
    const result<T> again = local.run("k", op);
    return was_fresh && again.source() == source::cache && *again == value;
  }

  std::optional<std::string> remote_bytes() {
    return sync_wait(with_environment(clock.env(), store->RemoteStore::get("k")));
  }

  void put_remote_bytes(const std::string& bytes) {
    sync_wait(with_environment(clock.env(), store->set("k", bytes, 1h)));
  }

  const cache_options ttl{.ttl = 1min};
  const pipeline<cache<LruStore>> local{ttl, clock.env()};
  const std::shared_ptr<ScriptedStore> store = std::make_shared<ScriptedStore>();
  const pipeline<total_timeout, cache<ScriptedStore>> remote{total_timeout_options{.after = 1s},
                                                             ttl, store, clock.env()};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(caching, counting_rig)

BOOST_AUTO_TEST_CASE(a_hit_runs_nothing_until_the_ttl_has_passed) {
  BOOST_TEST(local.run("k", taking(0ms, 1)).attempts() == 1);
  clock.advance(1min - 1ns);
  const auto hit = local.run("k", int_task(never_called));
  BOOST_TEST(*hit == 1);
  BOOST_TEST(hit.attempts() == 0);
  BOOST_TEST(hit.source() == source::cache);
  clock.advance(1ns);
  BOOST_TEST(*local.run("k", taking(0ms, 2)) == 2);
}

BOOST_AUTO_TEST_CASE(a_failure_is_not_cached) {
  BOOST_TEST(!local.run("k", failing()));
  BOOST_TEST(local.store()->size() == 0U);
}

BOOST_AUTO_TEST_CASE(empty_looking_values_are_cached_like_any) {
  BOOST_TEST(is_cached(0));
  BOOST_TEST(is_cached(false));
  BOOST_TEST(is_cached(std::string()));
  BOOST_TEST(is_cached(std::optional<int>()));
  BOOST_TEST(local.run("void", [] {}).source() == source::fresh);
  BOOST_TEST(local.run("void", [] {}).source() == source::cache);
}

BOOST_AUTO_TEST_CASE(invalidate_says_whether_a_value_was_removed) {
  BOOST_TEST(local.run("k", taking(0ms, 1)).ok());
  BOOST_TEST(local.invalidate("k"));
  BOOST_TEST(!local.invalidate("k"));

  BOOST_TEST(remote.run("k", taking(0ms, 1)).ok());
  BOOST_TEST(*remote.invalidate("k"));
  BOOST_TEST(!*remote.invalidate("k"));
}

BOOST_AUTO_TEST_CASE(a_call_that_is_already_stopped_does_not_get_the_cached_value) {
  BOOST_TEST(local.run("k", taking(0ms, 1)).ok());
  caller& async = callers.emplace_back();
  async.stop.request_stop();
  local.async_run("k", taking(0ms, 1), async.stop.get_token(), into(async));
  clock.run();
  for (const auto& outcome :
       {*async.outcome, local.run("k", taking(0ms, 1), async.stop.get_token())}) {
    BOOST_TEST(failed_with(outcome, errc::cancelled));
    BOOST_TEST(outcome.attempts() == 0);
  }
}

BOOST_AUTO_TEST_CASE(the_dummy_of_a_stopped_operation_is_not_cached) {
  std::stop_source stop;
  const int_task gives_up = [&](const call_info&) -> task<int> {
    stop.request_stop();
    co_return -1;
  };
  BOOST_TEST(failed_with(local.run("k", gives_up, stop.get_token()), errc::cancelled));
  BOOST_TEST(!local.store()->contains("k"));
}

BOOST_AUTO_TEST_CASE(a_stores_failure_fails_an_invalidation_but_never_a_call) {
  const pipeline<cache<BrokenStore>> broken{ttl, clock.env()};
  BOOST_TEST(*broken.run("k", taking(0ms, 1)) == 1);
  BOOST_CHECK_THROW(broken.invalidate("k"), std::runtime_error);

  store->is_down = true;
  BOOST_TEST(*remote.run("k", taking(0ms, 1)) == 1);
  BOOST_TEST(remote.invalidate("k").error().message() == "down");
}

BOOST_AUTO_TEST_CASE(a_write_that_hangs_until_the_deadline_does_not_lose_the_value) {
  store->write_time = 1h;
  const caller& leader = start(remote, "k", taking(10ms, 1));
  clock.advance(500ms);
  const caller& joiner = start(remote, "k", never_called);
  clock.run();
  BOOST_TEST(leader.value() == 1);
  BOOST_TEST(leader.ended_at_ms == 1000);
  BOOST_TEST(joiner.value() == 1);
}

BOOST_AUTO_TEST_CASE(misses_on_an_async_store_share_one_run) {
  for (int n = 0; n < 10; ++n) start(remote, "k", taking(10ms, 1));
  clock.run();
  BOOST_TEST(std::ranges::count(callers, 1, &caller::value) == 10);
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(a_new_leader_looks_in_the_cache_again) {
  start(remote, "k", taking(10ms, 1));
  clock.advance(5ms);
  store->reply_time = 50ms;
  const caller& missed_too_early = start(remote, "k", never_called);
  clock.run();
  BOOST_TEST(missed_too_early.value() == 1);
  BOOST_TEST(missed_too_early.outcome->source() == source::cache);
}

BOOST_AUTO_TEST_CASE(an_invalidation_waits_for_a_write_that_has_begun) {
  store->write_time = 100ms;
  start(remote, "k", taking(10ms, 1));
  clock.advance(50ms);
  run([&]() -> asio::awaitable<void> {
    const result<bool> removed = co_await remote.async_invalidate("k");
    BOOST_TEST(*removed);
  }());
  BOOST_TEST(!remote_bytes());
}

BOOST_AUTO_TEST_CASE(the_stored_bytes_are_version_1) {
  BOOST_TEST(remote.run("k", taking(0ms, -42)).ok());
  BOOST_TEST(remote_bytes().value() == "hf1:int32\n-42");
  BOOST_TEST(from_stored_bytes<std::string>(std::string("hf1:string\na\0\nb", 15)).value() ==
             std::string("a\0\nb", 4));
  BOOST_TEST(from_stored_bytes<double>("hf1:float64\n0.1").value() == 0.1);
  BOOST_TEST(from_stored_bytes<bool>("hf1:bool\ntrue").value());
  BOOST_TEST(to_stored_bytes(std::numeric_limits<std::uint64_t>::max()) ==
             "hf1:uint64\n18446744073709551615");
}

BOOST_AUTO_TEST_CASE(garbage_another_type_or_another_version_is_a_miss_and_is_overwritten) {
  for (const char* bytes :
       {"", "7", "hf1:string\n7", "hf2:int32\n7", "hf1:int32\n7x", "hf1:int32\n99999999999"}) {
    put_remote_bytes(bytes);
    BOOST_TEST(*remote.run("k", taking(0ms, 1)) == 1);
    BOOST_TEST(remote_bytes().value() == "hf1:int32\n1");
  }
}

BOOST_AUTO_TEST_CASE(a_values_destructor_may_use_the_pipeline) {
  const pipeline<cache<LruStore>> tiny{
      ttl, std::make_shared<LruStore>(LruStore::options{.max_size = 1})};
  tiny.store()->set("old", std::shared_ptr<void>(nullptr, [&](void*) { tiny.clear(); }));
  BOOST_TEST(*tiny.run("k", int_task([](const call_info&) -> task<int> { co_return 1; })) == 1);
  BOOST_TEST(tiny.store()->size() == 0U);
}

BOOST_AUTO_TEST_CASE(a_key_is_any_bytes_up_to_64_kib) {
  const int_task one = taking(0ms, 1);
  for (const std::string& key : {std::string(65'536, 'x'), std::string("\0 \r\n*", 5)}) {
    BOOST_TEST(local.run(key, one).source() == source::fresh);
    BOOST_TEST(local.run(key, one).source() == source::cache);
  }
  BOOST_TEST(
      refuses([&] { (void)local.run(std::string(65'537, 'x'), one); }, "but is 65537 bytes"));
  BOOST_TEST(
      refuses([&] { (void)local.run("", one); }, "the key must be 1 to 65536 bytes, but is empty"));
  BOOST_TEST(refuses([&] { (void)local.as_task("", one); }, "empty"));
  BOOST_TEST(refuses([&] { local.invalidate(""); }, "empty"));
}

BOOST_AUTO_TEST_CASE(bad_options_are_refused_by_name_and_value) {
  using cached = pipeline<cache<LruStore>>;
  BOOST_TEST(
      refuses([] { cached{cache_options{}}; }, "cache_options.ttl must be positive, but is 0s"));
  BOOST_TEST(refuses([&] { cached{ttl, std::shared_ptr<LruStore>()}; }, "the store must be set"));
  BOOST_TEST(refuses([] { pipeline<dedupe>{dedupe_options{.inflight_ttl = 0s}}; },
                     "dedupe_options.inflight_ttl"));
}

BOOST_AUTO_TEST_SUITE_END()
