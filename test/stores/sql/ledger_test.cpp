// The ledger example, as real processes that are killed, race, and run out of room.
#include <random>

#include "journal_rig.hpp"

namespace {

constexpr const char* endless = "1000000000";

child_process ledger(const std::string& place, const std::string& arguments,
                     const std::string& wrapper = "") {
  return example_at(LEDGER, place, arguments, wrapper);
}

/// The balances that it prints from here on, and then whatever else.
std::pair<std::vector<int>, std::string> rest_of(child_process& process) {
  std::vector<int> balances;
  for (;;) {
    const std::string line = process.hear();
    const std::optional<int> balance = codec<int>::decode(line);
    if (!balance) return {balances, line};
    balances.push_back(*balance);
  }
}

int balance_at(const std::string& place) { return std::stoi(ledger(place, "balance").hear()); }

}  // namespace

BOOST_AUTO_TEST_SUITE(ledgers)

BOOST_FIXTURE_TEST_CASE_TEMPLATE(no_acknowledged_deposit_is_lost_or_doubled_by_kill_9, Place,
                                 every_database, Place) {
  std::mt19937 random(1);
  int balance = 0;
  for (int round = 0; round < 40; ++round) {
    child_process writer = ledger(this->place, std::string("deposit ").append(endless));
    int acknowledged = balance;
    if (round % 4 != 0) BOOST_TEST(writer.hear() == std::to_string(++acknowledged));
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 30'000));
    writer.kill();
    for (const int next : rest_of(writer).first) BOOST_REQUIRE(next == ++acknowledged);
    balance = balance_at(this->place);
    BOOST_TEST((balance == acknowledged || balance == acknowledged + 1));
  }
  BOOST_TEST(sync_wait(this->open()->last_sequence("account")) == std::uint64_t(balance));
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(of_two_processes_on_one_key_one_is_refused, Place, every_database,
                                 Place) {
  std::array<std::pair<std::vector<int>, std::string>, 2> said;
  std::array both{ledger(this->place, std::string("deposit ").append(endless)),
                  ledger(this->place, std::string("deposit ").append(endless))};
  std::atomic<int> refused{-1};
  on_threads(2, [&](int who) {
    said.at(who) = rest_of(both.at(who));
    int nobody = -1;
    if (refused.compare_exchange_strong(nobody, who)) both.at(1 - who).signal(SIGKILL);
  });
  BOOST_TEST(said.at(refused).second.find("another writer") != std::string::npos);
  BOOST_TEST(both.at(refused).wait() == 1);

  std::vector<int> all;
  std::ranges::merge(said[0].first, said[1].first, std::back_inserter(all));
  for (std::size_t n = 0; n < all.size(); ++n) BOOST_REQUIRE(all[n] == int(n) + 1);
  const int unacknowledged = balance_at(this->place) - int(all.size());
  BOOST_TEST((unacknowledged == 0 || unacknowledged == 1));
}

BOOST_FIXTURE_TEST_CASE(a_full_disk_is_a_refusal_and_loses_nothing, in_sqlite) {
  child_process writer =
      ledger(place, std::string("deposit ").append(endless), "prlimit --fsize=200000");
  const auto [balances, refusal] = rest_of(writer);
  BOOST_TEST(writer.wait() == 1);
  BOOST_TEST(refusal.find("disk") != std::string::npos);
  BOOST_REQUIRE(!balances.empty());
  BOOST_TEST(balance_at(place) == balances.back());
  BOOST_TEST(ledger(place, "deposit 1").hear() == std::to_string(balances.back() + 1));
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_damaged_row_is_named, Place, every_database, Place) {
  BOOST_TEST(ledger(this->place, "deposit 5").wait() == 0);
  for (const auto& [statement, words] :
       {std::pair{"DELETE FROM holdfast_events WHERE sequence = 5", "event 5: it is missing"},
        {"UPDATE holdfast_events SET data = 'x' WHERE sequence = 2", "event 2: it is corrupt"}}) {
    this->sql(statement);
    child_process reader = ledger(this->place, "balance");
    BOOST_TEST(reader.hear().find(std::string("\"account\", ") + words) != std::string::npos);
    BOOST_TEST(reader.wait() == 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()
