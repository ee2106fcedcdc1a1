// What a third party's store is written and tested with.
#include <holdfast/repeating_chore.hpp>
#include <holdfast/testing/store_contract.hpp>
#include <holdfast/virtual_time_hold.hpp>

#include "support/rig.hpp"

namespace {

struct immortal_store : LruStore {
  template <class T>
  void set(std::string_view key, T value, time_span) {
    LruStore::set(key, std::move(value));
  }
};

struct store_of_short_keys : LruStore {
  template <class T>
  void set(std::string_view key, T value, time_span ttl) {
    LruStore::set(key.substr(0, 250), std::move(value), ttl);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(store_kit, rig)

BOOST_AUTO_TEST_CASE(the_contract_names_the_law_that_a_store_breaks) {
  const auto breaks = [&](auto store, const char* wanted) {
    const std::string law = broken_law([&] {
      testing::check_store_contract(store, clock.env(),
                                    [&](time_span span) { clock.advance(span); });
    });
    BOOST_TEST(law.find(wanted) != std::string::npos, law);
  };
  breaks(immortal_store(), "lasts for the TTL");
  breaks(store_of_short_keys(), "keys and values are data");
}

BOOST_AUTO_TEST_CASE(a_chore_repeats_through_its_exceptions_until_it_is_destroyed) {
  {
    const repeating_chore chore(clock.env(), 1s,
                                [&] { throw std::range_error(std::to_string(++calls)); });
    clock.advance(3500ms);
  }
  clock.advance(1h);
  BOOST_TEST(calls == 3);
  BOOST_TEST(refuses([] { const repeating_chore chore({}, 0s, [] {}); }, "interval"));
  BOOST_TEST(refuses([] { const repeating_chore chore({}, 1s, nullptr); }, "work"));
}

BOOST_AUTO_TEST_CASE(a_hold_lets_real_work_win_against_a_virtual_deadline) {
  const pipeline<timeout> api{timeout_options{.after = 1ms}, clock.env()};
  std::jthread slow;
  const caller& call = start(api, "k", [&](const call_info&) -> task<int> {
    const virtual_time_hold still(clock.env());
    awaited_reply<int> answer;
    slow = std::jthread([done = answer.sender()] {
      std::this_thread::sleep_for(20ms);
      done(7);
    });
    const result<int> got = co_await answer.wait();
    co_return *got;
  });
  clock.run();
  BOOST_TEST((call.value() == 7 && now_ms() == 0));
}

BOOST_AUTO_TEST_SUITE_END()
