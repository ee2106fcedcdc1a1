#include <holdfast/testing/store_contract.hpp>

#include <list>
#include <random>

#include "../docs/examples/custom_stores.hpp"
#include "support/rig.hpp"

namespace {

/// An async store made of Asio awaitables.
struct AwaitableStore {
  asio::awaitable<std::optional<std::string>> get(std::string_view key) {
    co_return held.get<std::string>(key);
  }
  asio::awaitable<void> set(std::string_view key, std::string bytes, time_span ttl) {
    co_return held.set(key, bytes, ttl);
  }
  asio::awaitable<bool> erase(std::string_view key) { co_return held.erase(key); }
  asio::awaitable<bool> contains(std::string_view key) const { co_return held.contains(key); }
  asio::awaitable<void> clear() { co_return held.clear(); }
  asio::awaitable<std::size_t> size() const { co_return held.size(); }
  void use_environment(const environment& env) { held.use_environment(env); }

  LruStore held;
};

/// Hits of LruStore and of a textbook LRU on the same seeded, skewed requests.
std::pair<int, int> hits_beside_exact_lru(std::size_t capacity, int requests) {
  LruStore store({.max_size = capacity});
  std::list<int> order;
  std::unordered_map<int, std::list<int>::iterator> places;
  std::mt19937 random(1);
  std::exponential_distribution<double> popularity(1.0 / static_cast<double>(capacity));
  std::pair hits(0, 0);
  for (int n = 0; n < requests; ++n) {
    const int key = static_cast<int>(popularity(random));
    store.get<int>(std::to_string(key)) ? void(++hits.first) : store.set(std::to_string(key), key);
    BOOST_REQUIRE(store.size() <= capacity);

    if (places.contains(key)) {
      ++hits.second;
      order.erase(places[key]);
    } else if (order.size() == capacity) {
      places.erase(order.front());
      order.pop_front();
    }
    places[key] = order.insert(order.end(), key);
  }
  return hits;
}

/// Uses the store whenever it is copied or destroyed.
struct nosy {
  nosy(LruStore& in, int& count) : store(in), looks(count) {}
  nosy(const nosy& other) : store(other.store), looks(other.looks) { look(); }
  ~nosy() { look(); }
  void look() const { looks += store.contains("k") ? 1 : 2; }

  LruStore& store;
  int& looks;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(stores, rig)

BOOST_AUTO_TEST_CASE(every_store_keeps_the_contract) {
  std::tuple<LruStore, AdaptiveStore, MapStore, RemoteStore, AwaitableStore> all;
  std::apply(
      [&](auto&... store) {
        (store.use_environment(clock.env()), ...);
        const auto pass_time = [&](time_span span) { clock.advance(span); };
        const auto check_all = [&] {
          (testing::check_store_contract(store, clock.env(), pass_time), ...);
        };
        BOOST_TEST(broken_law(check_all) == "");
      },
      all);
}

BOOST_AUTO_TEST_CASE(get_and_set_refresh_recency_but_contains_and_size_do_not) {
  LruStore store({.max_size = 3});
  for (const char* key : {"a", "b", "c"}) store.set(key, 1);
  BOOST_TEST(store.get<int>("a").has_value());
  BOOST_TEST(store.contains("b"));
  BOOST_TEST(store.size() == 3U);
  store.set("d", 1);
  BOOST_TEST(!store.contains("b"));

  store.set("c", 2);
  store.set("e", 1);
  BOOST_TEST(!store.contains("a"));
  BOOST_TEST(store.contains("c"));
}

BOOST_AUTO_TEST_CASE(lru_is_exact_up_to_1024_entries_and_within_half_a_point_above) {
  const auto [small, exact_small] = hits_beside_exact_lru(1024, 20'000);
  BOOST_TEST(small == exact_small);
  const auto [large, exact_large] = hits_beside_exact_lru(1025, 20'000);
  BOOST_TEST(std::abs(large - exact_large) <= 100);
}

BOOST_AUTO_TEST_CASE(a_sharded_store_fills_to_its_size_before_it_evicts_the_oldest) {
  LruStore store;
  for (int n = 0; n < 10'005; ++n) store.set(std::to_string(n), n);
  BOOST_TEST(store.size() == 10'000U);
  BOOST_TEST(!store.contains("4"));
  BOOST_TEST(store.contains("5"));
}

BOOST_AUTO_TEST_CASE(an_unbounded_store_evicts_nothing) {
  LruStore store({.max_size = unbounded});
  for (int n = 0; n < 12'000; ++n) store.set(std::to_string(n), n);
  BOOST_TEST(store.size() == 12'000U);
}

BOOST_AUTO_TEST_CASE(expiry_is_lazy_unless_there_is_a_sweep) {
  LruStore lazy({}, clock.env());
  LruStore swept({.cleanup_interval = 1s}, clock.env());
  for (LruStore* store : {&lazy, &swept}) {
    store->set("brief", 1, 1500ms);
    store->set("lasting", 1, 1h);
  }
  clock.advance(2s);
  BOOST_TEST(swept.size() == 1U);
  BOOST_TEST(lazy.size() == 2U);
  BOOST_TEST(!lazy.get<int>("brief"));
  BOOST_TEST(lazy.size() == 1U);
}

BOOST_AUTO_TEST_CASE(entries_keep_their_time_when_the_clock_changes) {
  LruStore store;
  store.set("k", 1, 1h);
  store.use_environment(clock.env());
  clock.advance(59min);
  BOOST_TEST(store.contains("k"));
  clock.advance(1min);
  BOOST_TEST(!store.contains("k"));
}

BOOST_AUTO_TEST_CASE(no_copy_or_destructor_runs_under_a_lock) {
  int looks = 0;
  LruStore store({.max_size = 1, .cleanup_interval = 1h}, clock.env());
  const std::vector<std::function<void()>> removals{
      [&] { store.set("k", 1); },
      [&] { store.set("other", 1); },
      [&] { store.erase("k"); },
      [&] { store.clear(); },
      [&] { clock.advance(1s), store.get<nosy>("k"); },
      [&] { clock.advance(1h); },
  };
  for (const auto& remove : removals) {
    store.set("k", nosy(store, looks), 1s);
    BOOST_TEST(store.get<nosy>("k").has_value());
    looks = 0;
    remove();
    BOOST_TEST(looks > 0);
  }
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_refused_by_name_and_value) {
  BOOST_TEST(refuses([] { LruStore({.max_size = 0}); }, "max_size must be at least 1, but is 0"));
  BOOST_TEST(refuses([] { LruStore({.cleanup_interval = 0s}); }, "cleanup_interval"));
  BOOST_TEST(refuses([] { LruStore().set("", 1); }, "key"));
  BOOST_TEST(refuses([] { LruStore().set("k", 1, -1s); }, "TTL must be positive, but is -1s"));
}

BOOST_AUTO_TEST_SUITE_END()
