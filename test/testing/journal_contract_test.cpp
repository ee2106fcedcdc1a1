#include <holdfast/sql_journal.hpp>
#include <holdfast/testing/journal_contract.hpp>

#include "stores/sql/journal_rig.hpp"

namespace {

/// Of one type for both databases, so that the laws are compiled once for them.
template <class Place>
auto opener(const Place& place) {
  using opened = std::conditional_t<std::same_as<Place, in_memory>, MemoryJournal, sql_journal>;
  return std::function<std::shared_ptr<opened>()>([&place] { return place.open(); });
}

template <class Place>
auto laws_in(const Place& place) {
  return detail::journal_laws(opener(place));
}

/// Takes any append for the next one.
struct careless_journal : MemoryJournal {
  asio::awaitable<void> append(std::string_view key, std::uint64_t, records events) {
    std::uint64_t last = co_await last_sequence(key);
    const std::uint64_t after = last;
    for (journal_record& each : events) each.sequence = ++last;
    co_await MemoryJournal::append(key, after, std::move(events));
  }
};

/// A journal on another database: here, one that refuses every connection.
struct unreachable_journal : sql_journal {
  static constexpr sql_dialect dialect{"TEXT", "BLOB", "", "SELECT 1", "BEGIN", nullptr};

  unreachable_journal()
      : sql_journal(dialect, "own_", []() -> std::unique_ptr<sql_connection> {
          std::this_thread::sleep_for(20ms);
          throw journal_error(errc::journal_failed, "nobody is there");
        }) {}
};

}  // namespace

BOOST_AUTO_TEST_SUITE(journal_contract)

BOOST_FIXTURE_TEST_CASE_TEMPLATE(events_come_back_whole_in_order_and_in_pages, Place, every_journal,
                                 Place) {
  BOOST_TEST(broken_law([&] { laws_in<Place>(*this).events_come_back(); }) == "");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(an_append_after_the_wrong_number_stores_nothing, Place,
                                 every_journal, Place) {
  BOOST_TEST(broken_law([&] { laws_in<Place>(*this).a_conflict_stores_nothing(); }) == "");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(what_cannot_be_stored_is_refused_whole, Place, every_journal,
                                 Place) {
  BOOST_TEST(broken_law([&] { laws_in<Place>(*this).refusals_are_whole(); }) == "");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(the_newest_snapshots_are_kept_and_bound_a_trim, Place,
                                 every_journal, Place) {
  BOOST_TEST(broken_law([&] { laws_in<Place>(*this).snapshots_bound_a_trim(); }) == "");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_snapshot_needs_its_event_and_an_erased_key_has_none, Place,
                                 every_journal, Place) {
  BOOST_TEST(broken_law([&] { laws_in<Place>(*this).a_snapshot_needs_its_event(); }) == "");
  const auto events = this->open();
  sync_wait(events->append("erased", 0, numbered(1, 2)));
  sync_wait(events->erase("erased"));
  BOOST_TEST(
      says(outcome_of(events->save_snapshot("erased", {2})), errc::journal_conflict, "erased"));
  BOOST_TEST(!sync_wait(events->load_snapshot("erased", 9)));
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(of_writers_that_race_each_number_goes_to_one, Place, every_journal,
                                 Place) {
  BOOST_TEST(broken_law([&] { laws_in<Place>(*this).each_number_has_one_writer(); }) == "");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(the_laws_of_a_feed_hold, Place, every_journal, Place) {
  BOOST_TEST(broken_law([&] { testing::check_feed_contract(opener<Place>(*this)); }) == "");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(the_laws_of_timers_hold, Place, every_journal, Place) {
  BOOST_TEST(broken_law([&] { testing::check_timer_contract(opener<Place>(*this)); }) == "");
}

BOOST_AUTO_TEST_CASE(one_journal_keeps_all_the_laws_in_turn) {
  MemoryJournal events;
  BOOST_TEST(broken_law([&] { testing::check_journal_contract([&] { return &events; }); }) == "");
}

BOOST_AUTO_TEST_CASE(it_names_the_law_that_a_journal_breaks) {
  careless_journal events;
  const std::string law =
      broken_law([&] { testing::check_journal_contract([&] { return &events; }); });
  BOOST_TEST(law.find("an append after the wrong number") != std::string::npos, law);
}

BOOST_FIXTURE_TEST_CASE(a_journal_on_the_sql_base_holds_virtual_time_while_it_works, rig) {
  unreachable_journal events;
  static_assert(journal<unreachable_journal>);
  const pipeline<timeout> api{timeout_options{.after = 1ms}, clock.env()};
  const int_task op = [&](const call_info&) -> task<int> {
    co_return static_cast<int>(co_await events.last_sequence("k"));
  };
  const caller& call = start(api, "k", op);
  clock.run();
  BOOST_TEST((call.failed_with(errc::journal_failed) && now_ms() == 0));
}

BOOST_AUTO_TEST_SUITE_END()
