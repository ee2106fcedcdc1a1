// Events by position, where commits overlap; and keys as a whole.
#include <holdfast/actor.hpp>

#include "journal_rig.hpp"
#include "support/pgbouncer.hpp"
#include "support/sqlite_files.hpp"

namespace {

records tagged(std::uint64_t first, std::uint64_t last, const std::string& tag = "t") {
  records made;
  for (std::uint64_t n = first; n <= last; ++n) {
    made.push_back(detail::sealed(n, to_stored_bytes(1)));
    made.back().tags = {tag};
  }
  return made;
}

/// A commit for a key that is in the table `held` waits, with its positions taken.
struct held_commits : in_postgres {
  held_commits() {
    sync_wait(events->last_sequence("k"));
    sql("CREATE TABLE held (key bytea, fails bool DEFAULT false); CREATE FUNCTION hold() RETURNS"
        " trigger LANGUAGE plpgsql AS $$ BEGIN WHILE EXISTS (SELECT FROM held WHERE key = NEW.key)"
        " LOOP IF EXISTS (SELECT FROM held WHERE key = NEW.key AND fails) THEN RAISE disk_full;"
        " END IF; PERFORM pg_sleep(0.05); END LOOP; RETURN NULL; END $$;"
        "CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON holdfast_events INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION hold()");
  }

  /// On a connection of its own.
  std::future<bool> start_commit(const std::string& key, const std::string& url) {
    sql("INSERT INTO held VALUES ('" + key + "')");
    auto done = std::async(std::launch::async, [key, url] {
      PostgresJournal own({.url = url, .timeout = 5min});
      return outcome_of(own.append(key, 0, tagged(1, 2))).ok();
    });
    server().wait_for(
        "SELECT count(*) = (SELECT count(*) FROM held) FROM pg_stat_activity"
        " WHERE wait_event = 'PgSleep'");
    return done;
  }

  void release(const std::string& key) { sql("DELETE FROM held WHERE key = '" + key + "'"); }

  const std::shared_ptr<sql_journal> events = open();
};

}  // namespace

BOOST_AUTO_TEST_SUITE(journal_feeds)

BOOST_FIXTURE_TEST_CASE(commits_that_come_out_of_order_are_read_in_order_and_none_is_missed,
                        held_commits) {
  // The locks carry 32 bits of a position, so these straddle where that wraps.
  sql("SELECT setval('holdfast_positions', 4294967292)");
  const pgbouncer pooler(server());
  const actor_system actors({.threads = 1});
  const auto keys = spawn_projection(
      actors, events, {.name = "keys"}, event_feed<int>{.tag = "t", .poll = 5ms}, std::string(),
      [](std::string all, const recorded<int>& each) { return all += each.key; });

  sync_wait(events->append("a", 0, tagged(1, 1)));
  std::future<bool> first = start_commit("b", place);
  std::future<bool> second = start_commit("c", pooler.url());
  std::future<bool> third = start_commit("d", place);
  sync_wait(events->append("a", 1, tagged(2, 2)));  // No writer waits for another.
  release("d");
  BOOST_TEST(third.get());
  BOOST_TEST(sql("SELECT count(*) FROM holdfast_events") == "4");
  BOOST_TEST((feed_of(*events, "t") == "a1 " && feed_of(*events, "") == "a1 "));
  BOOST_TEST(failed_with(keys.get(100ms), errc::timeout));

  release("b");
  BOOST_TEST(first.get());
  BOOST_TEST(feed_of(*events, "t") == "a1 b1 b2 ");
  sql("UPDATE held SET fails = true");  // Its positions stay unused.
  BOOST_TEST(!second.get());
  BOOST_TEST(keys.get(1min).value() == "abbdda");
}

BOOST_FIXTURE_TEST_CASE(neither_another_journal_nor_a_long_transaction_holds_a_reader_back,
                        held_commits) {
  const auto other = open("other_");
  sync_wait(other->last_sequence("k"));
  std::future<bool> slow = start_commit("slow", place);
  sync_wait(other->append("k", 0, tagged(1, 3)));
  BOOST_TEST(feed_of(*other, "t") == "k1 k2 k3 ");
  release("slow");
  BOOST_TEST(slow.get());
}

BOOST_AUTO_TEST_CASE(a_standby_serves_no_positions_until_it_is_promoted_and_then_they_rise) {
  postgres_server primary;
  const postgres_server standby{postgres_server::standby_of{primary}};
  primary.require_standby();
  PostgresJournal before({.url = primary.url(), .timeout = 1min});
  sync_wait(before.append("k", 0, tagged(1, 2)));
  const std::uint64_t read = sync_wait(before.read_feed("t", 0, 9)).up_to;
  standby.wait_for("SELECT to_regclass('holdfast_events') IS NOT NULL");
  standby.wait_for("SELECT count(*) = 2 FROM holdfast_events");

  PostgresJournal after({.url = standby.url(), .timeout = 1min});
  BOOST_TEST(says(outcome_of(after.read_feed("t", 0, 9)), errc::journal_failed, "standby"));
  primary.crash();
  standby.promote();
  sync_wait(after.append("k", 2, tagged(3, 3)));
  BOOST_TEST(feed_of(after, "t", read) == "k3 ");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(keys_are_listed_in_pages_and_one_is_erased_wholly, Place,
                                 every_journal, Place) {
  using names = std::vector<std::string>;
  const auto events = this->open();
  const timer_writes timer{"f", {{"t", stored_timer{"t"}}}};
  for (const char* key : {"c", "a"}) sync_wait(events->append(key, 0, tagged(1, 1)));
  sync_wait(events->append("b", 0, tagged(1, 1100), timer));
  sync_wait(events->save_snapshot("b", {5}));
  sync_wait(events->open_projection("has read nothing", ""));
  BOOST_TEST((sync_wait(events->keys("", 2)) == names{"a", "b"}));
  BOOST_TEST((sync_wait(events->keys("b", std::size_t(-1))) == names{"c"}));

  const std::uint64_t newest = sync_wait(events->read_feed("", 0, 1)).newest;
  sync_wait(events->erase("b"));
  BOOST_TEST((sync_wait(events->keys("", 9)) == names{"a", "c"}));
  BOOST_TEST((feed_of(*events, "t") == "c1 a1 " && feed_of(*events, "") == "c1 a1 "));
  BOOST_TEST(!sync_wait(events->load_snapshot("b", 9)));
  BOOST_TEST(sync_wait(events->claim_timers("f", calendar_time::max(), {}, 9)).timers.empty());
  if constexpr (!std::same_as<Place, in_memory>) {
    BOOST_TEST(this->sql("SELECT count(*) FROM holdfast_tags") == "2");
  }
  sync_wait(events->append("b", 0, tagged(1, 1)));
  BOOST_TEST(feed_of(*events, "t", newest) == "b1 ");

  sync_wait(events->drop_projection("has read nothing"));
  BOOST_TEST(sync_wait(events->projections()).empty());
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_page_of_large_events_ends_at_4_mebibytes, Place, every_journal,
                                 Place) {
  const auto events = this->open();
  sync_wait(events->append("k", 0, numbered(1, 5, std::string(std::size_t{2} << 20U, 'x'))));
  BOOST_TEST(sync_wait(events->read_feed("", 0, 1000)).events.size() == 2U);
  BOOST_TEST(feed_of(*events, "") == "k1 k2 k3 k4 k5 ");
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_rare_tag_and_a_due_timer_are_found_with_no_scan, Place,
                                 every_database, Place) {
  {
    const auto events = this->open();
    timer_writes timers{"f", {{"soon", stored_timer{"soon"}}}};
    for (int n = 0; n < 3000; ++n) {
      timers.by_name[std::to_string(n)] = {"", calendar_time::max(), std::string(200, 'x')};
    }
    sync_wait(events->append("many", 0, numbered(1, 3000, std::string(200, 'x')), timers));
    sync_wait(events->append("rare", 0, tagged(1, 1)));
  }
  const auto look = [&] {
    const auto events = this->open();
    BOOST_TEST(feed_of(*events, "t") == "rare1 ");
    const calendar_time now(1s);
    BOOST_TEST(sync_wait(events->claim_timers("f", now, now + 1s, 9)).timers.size() == 1U);
  };
  if constexpr (std::same_as<Place, in_sqlite>) {
    const watched_files files;
    look();
    BOOST_TEST(files.bytes_read < 200'000U);
  } else {
    look();
    this->server().wait_for(
        "SELECT n_tup_upd = 1 FROM pg_stat_user_tables WHERE relname = 'holdfast_timers'");
    BOOST_TEST(std::stoi(this->sql("SELECT sum(seq_tup_read + idx_tup_fetch)"
                                   " FROM pg_stat_user_tables")) < 1000);
  }
}

BOOST_AUTO_TEST_SUITE_END()
