// What LruStore and AdaptiveStore both promise.
#include <map>
#include <random>
#include <thread>

#include "support/rig.hpp"

namespace {

using both_stores = std::tuple<LruStore, AdaptiveStore>;

std::size_t own_weight(std::size_t value) { return value; }

template <class Store>
std::map<std::string, double> gauges_of(const Store& store) {
  std::map<std::string, double> all;
  store.read_gauges([&](const gauge& each) { all.emplace(each.name, each.value); });
  return all;
}

/// What `weight()` and `size()` should be, where keys are numbers and values their own weights.
template <class Store>
bool adds_up(Store& store, unsigned keys) {
  std::size_t weight = 0;
  std::size_t size = 0;
  for (unsigned n = 0; n < keys; ++n) {
    const auto value = store.template get<std::size_t>(std::to_string(n), store_lookup::uncounted);
    weight += value.value_or(0);
    size += value ? 1 : 0;
  }
  return store.weight() == weight && store.size() == size;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(memory_bounds, rig)

BOOST_AUTO_TEST_CASE_TEMPLATE(a_store_holds_exactly_its_size, Store, both_stores) {
  for (const std::size_t size : {1U, 2U, 3U, 1024U, 1025U}) {
    Store store({.max_size = size}, clock.env());
    for (std::size_t n = 0; n < size; ++n) store.set(std::to_string(n), n);
    BOOST_TEST((store.size() == size && store.statistics().evictions == 0U));
    store.set("one more", 1);
    BOOST_TEST((store.size() == size && store.statistics().evictions == 1U));
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(any_use_keeps_the_bounds_and_what_was_just_set, Store, both_stores) {
  constexpr std::size_t max_weight = 200;
  constexpr unsigned keys = 60;
  std::mt19937 random(1);
  for (const std::size_t size :
       {std::size_t{1}, std::size_t{2}, std::size_t{3}, std::size_t{20}, unbounded}) {
    Store store({.max_size = size, .max_weight = max_weight, .weigher = own_weight}, clock.env());
    for (int step = 1; step <= 2000; ++step) {
      const std::string key = std::to_string(random() % keys);
      const std::size_t value = random() % (step % 20 == 0 ? max_weight + 1 : 12);
      if (const auto choice = random() % 10; choice < 5) {
        store.set(key, value, choice == 0 ? 20ms : 1h);
        BOOST_REQUIRE(store.template get<std::size_t>(key, store_lookup::uncounted) == value);
      } else {
        choice == 5 ? void(store.erase(key)) : void(store.template get<std::size_t>(key));
      }
      BOOST_REQUIRE(store.size() <= size && store.weight() <= max_weight);
      if (step % 50 == 0) clock.advance(10ms);
      if (step % 200 == 0) BOOST_REQUIRE(adds_up(store, keys));
      if (step % 900 == 0) store.clear();
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_value_that_is_too_heavy_only_removes_the_old, Store, both_stores) {
  Store store({.max_weight = unbounded - 1, .weigher = own_weight}, clock.env());
  for (const char* key : {"a", "b"}) store.set(key, unbounded / 2);
  store.set("a", unbounded);
  BOOST_TEST((!store.contains("a") && store.contains("b")));
  BOOST_TEST((store.weight() == unbounded / 2 && store.statistics().evictions == 0U));
  store.set("a", unbounded - 1);
  BOOST_TEST((store.contains("a") && !store.contains("b")));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_weigher_may_use_the_store_or_throw, Store, both_stores) {
  std::optional<Store> store;
  const auto weigh = [&](std::size_t value) {
    if (store->erase("throw")) throw std::invalid_argument("no scales");
    return value;
  };
  store.emplace(typename Store::options{.max_weight = 10, .weigher = weigh}, clock.env());
  store->set("k", std::size_t{4});
  store->set("throw", std::size_t{1});
  BOOST_TEST(refuses([&] { store->set("k", std::size_t{5}); }, "no scales"));
  BOOST_TEST(store->template get<std::size_t>("k").value() == 4U);
  BOOST_TEST(store->weight() == 4U);
}

BOOST_AUTO_TEST_CASE(each_type_has_its_own_weigher_and_the_rest_are_not_stored) {
  AdaptiveStore store({
      .max_size = unbounded,
      .max_weight = 64 << 20,
      .weigher = {[](const std::string& text) { return text.size(); },
                  [](const std::vector<int>& numbers) { return numbers.size() * sizeof(int); }},
  });

  store.set("text", std::string(100, 'x'));
  store.set("wrapped", stored_entry<std::string>{std::string(1000, 'x')});
  store.set("numbers", std::vector<int>(5));
  store.set("other", std::string("outdated"));
  BOOST_TEST(refuses([&] { store.set("other", 0.5); }, "type double is not stored"));
  BOOST_TEST((!store.contains("other") && store.weight() == 1100 + 5 * sizeof(int)));

  const value_weigher any{[](std::string_view text) { return text.size(); },
                          [](any_value) { return 7; }};
  BOOST_TEST((any(std::string("abc")) == 3U && any(0.5) == 7U));
}

BOOST_AUTO_TEST_CASE(a_cache_reports_a_value_that_no_weigher_takes_and_still_returns_it) {
  const auto store =
      std::make_shared<LruStore>(LruStore::options{.max_weight = 10, .weigher = own_weight});
  std::string reported;
  const auto note = [&](const store_failure_event& event) { reported = event.error.message(); };
  const pipeline<observe, cache<LruStore>> api{observe_options{on_events(note)}, cache_options{1h},
                                               store};
  BOOST_TEST(*api.run("k", [] { return 7; }) == 7);
  BOOST_TEST(store->size() == 0U);
  BOOST_TEST(reported.find("no weigher takes it") != std::string::npos);

  store->set("nothing", std::monostate());
  BOOST_TEST(store->weight() == 1U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(options_are_checked, Store, both_stores) {
  BOOST_TEST(refuses([] { Store({.max_weight = 5}); }, "Store::options.weigher must be set"));
  BOOST_TEST(refuses([] { Store({.max_weight = 0, .weigher = own_weight}); }, "max_weight"));
  BOOST_TEST(refuses([] { Store({.max_size = 0}); }, "max_size"));
  BOOST_TEST(refuses([] { Store({.weigher = std::function<int(int)>()}); }, "weigher must be set"));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(writes_alone_reclaim_expired_entries, Store, both_stores) {
  for (const std::size_t size : {std::size_t{1024}, unbounded}) {
    Store store({.max_size = size, .cleanup_interval = std::nullopt}, clock.env());
    for (int n = 0; n < 5000; ++n) {
      store.set(std::to_string(n), n, 1s);
      if (n % 200 == 0) clock.advance(1s);
      BOOST_REQUIRE(store.size() <= 600U);
    }
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_read_counts_as_its_lookup_says, Store, both_stores) {
  Store store({.max_size = 1}, clock.env());
  store.set("evicted", 1);
  store.set("k", 1, 1s);
  for (const store_lookup how :
       {store_lookup::counted, store_lookup::hit_only, store_lookup::uncounted}) {
    BOOST_TEST(store.template get<int>("k", how).has_value());
    BOOST_TEST(!store.template get<int>("absent", how));
    BOOST_TEST(!store.template get<std::size_t>("k", how));
  }
  clock.advance(1s);
  BOOST_TEST(!store.template get<int>("k"));

  const store_statistics seen = store.statistics();
  BOOST_TEST((seen.hits == 2U && seen.misses == 3U && seen.evictions == 1U));
  const std::map<std::string, double> expected{{"cache_entries", 0},
                                               {"cache_evictions_total", 1},
                                               {"cache_hits_total", 2},
                                               {"cache_misses_total", 3}};
  BOOST_TEST((gauges_of(store) == expected));

  Store weighed({.weigher = own_weight}, clock.env());
  weighed.set("k", std::size_t{9});
  BOOST_TEST(gauges_of(weighed).at("cache_weight") == 9);
}

BOOST_AUTO_TEST_CASE(every_byte_of_a_key_counts) {
  // Keys are compared only where parts of their hashes agree, so it takes many.
  for (std::size_t size = 1; size <= 17; ++size) {
    for (std::size_t at = 0; at < size; ++at) {
      LruStore store({.max_size = 12});
      std::string key(size, 'k');
      for (int byte = 0; byte < 128; ++byte) {
        key[at] = static_cast<char>(byte);
        store.set(key, byte);
      }
      BOOST_REQUIRE(store.statistics().evictions == 128U - 12);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_value_keeps_its_alignment) {
  struct alignas(128) wide {
    wide() = default;
    wide(const wide& other)
        : is_aligned(other.is_aligned && reinterpret_cast<std::uintptr_t>(&other) % 128 == 0) {}
    bool is_aligned = true;
  };
  LruStore store;
  for (const char* key : {"a", "b", "c"}) {
    store.set(key, wide());
    BOOST_TEST(store.get<wide>(key).value().is_aligned);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(threads_keep_the_bounds_and_the_counts, Store, both_stores) {
  constexpr unsigned keys = 400;
  Store store({.cleanup_interval = 1ms, .max_weight = 1000, .weigher = own_weight});
  std::atomic<unsigned> reads{0};
  std::atomic<bool> is_sound{true};
  const auto use = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int step = 0; step < 5000; ++step) {
      const std::size_t number = random() % keys;
      const std::string key = std::to_string(number);
      ++reads;
      const auto value = store.template get<std::size_t>(key);
      if (!value || step % 7 == 0) store.set(key, number % 16, step % 3 == 0 ? 100us : 1h);
      if (step % 11 == 0) store.erase(key);
      if (step % 2000 == 0) store.clear();
      if (value.value_or(number % 16) != number % 16 || store.weight() > 1000) is_sound = false;
    }
  };
  {
    const std::array<std::jthread, 2> others{std::jthread(use, 1U), std::jthread(use, 2U)};
    use(3);
  }
  BOOST_TEST(is_sound.load());
  BOOST_TEST(store.statistics().hits + store.statistics().misses == reads.load());
  for (unsigned n = 0; n < keys; ++n) store.erase(std::to_string(n));
  BOOST_TEST((store.size() == 0U && store.weight() == 0U));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_key_is_never_absent_while_it_is_replaced, Store, both_stores) {
  Store store({.max_weight = 100, .weigher = own_weight});
  store.set("k", std::size_t{1});
  const std::jthread writer([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      store.set("k", std::size_t{1});
      store.set("other", std::size_t{50});
      store.set("k", std::size_t{100});
    }
  });
  for (int n = 0; n < 20'000; ++n) store.template get<std::size_t>("k");
  BOOST_TEST(store.statistics().misses == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
