#include <holdfast/actor.hpp>

#include <fstream>

#include "journal_rig.hpp"

BOOST_AUTO_TEST_SUITE(journal_databases)

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_table_prefix_stays_data, Place, every_database, Place) {
  const std::string odd = "a\"; DROP TABLE b; -- $1 é";
  sync_wait(this->open(odd)->append("k", 0, numbered(1, 2)));
  BOOST_TEST(sync_wait(this->open(odd)->last_sequence("k")) == 2U);
  BOOST_TEST(sync_wait(this->open()->last_sequence("k")) == 0U);
  BOOST_TEST(refuses([&] { this->open(std::string(41, 'p')); }, "table_prefix"));
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_newer_schema_is_refused, Place, every_database, Place) {
  sync_wait(this->open()->append("k", 0, numbered(1, 2)));
  this->sql("UPDATE holdfast_schema SET version = 2");
  const result<void> refused = outcome_of(this->open()->append("k", 2, numbered(3, 3)));
  BOOST_TEST(failed_with(refused, errc::journal_incompatible));
  BOOST_TEST(refused.error().message().find("version 2") != std::string::npos);
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(an_append_that_fails_midway_stores_nothing, Place, every_database,
                                 Place) {
  const auto events = this->open();
  sync_wait(events->append("k", 0, numbered(1, 1)));
  this->sql("INSERT INTO holdfast_events VALUES ('k', 3, 'in the way', 0, '')");
  BOOST_TEST(failed_with(outcome_of(events->append("k", 1, numbered(2, 3))), errc::journal_failed));
  BOOST_TEST(sync_wait(events->last_sequence("k")) == 1U);
  BOOST_TEST(sync_wait(events->read("k", 1, 1)).at(0).sequence == 3U);
}

BOOST_FIXTURE_TEST_CASE_TEMPLATE(a_version_1_journal_opens, Place, every_database, Place) {
  if constexpr (std::same_as<Place, in_sqlite>) {
    std::filesystem::copy_file(SAMPLES "/version_1.sqlite", this->place);
  } else {
    std::ifstream dump(SAMPLES "/version_1.sql");
    this->sql({std::istreambuf_iterator<char>(dump), {}});
  }
  const event_source<std::string, std::string> words{
      .key = "words",
      .fold = [](std::string all, const std::string& word) { return all += word; },
      .snapshot_every = 100};
  BOOST_TEST(persistent_query(this->open(), words).get().value() == "one two three");
  BOOST_TEST((sync_wait(this->open()->read("words", 0, 9)).at(0).tags ==
              std::vector<std::string>{"odd", "last"}));
  BOOST_TEST(outcome_of(this->open()->append("words", 3, numbered(4, 4))).ok());
}

BOOST_FIXTURE_TEST_CASE(a_journal_that_waits_for_a_lock_does_not_block_the_loop, in_sqlite) {
  const auto events = open();
  sync_wait(events->last_sequence("k"));
  std::optional<detail::sqlite_connection> rival(std::in_place, place, 1s);
  rival->execute("BEGIN IMMEDIATE");
  asio::io_context io;
  bool is_stored = false;
  async_wait(
      events->append("k", 0, numbered(1, 1)),
      asio::bind_executor(io, [&](const std::exception_ptr& thrown) { is_stored = !thrown; }));
  asio::post(io, [&] { rival.reset(); });
  io.run();
  BOOST_TEST(is_stored);
}

BOOST_FIXTURE_TEST_CASE(a_server_that_restarts_between_calls_fails_none, in_postgres) {
  const auto events = open();
  sync_wait(events->append("k", 0, numbered(1, 1)));
  server().crash();
  server().start();
  BOOST_TEST(outcome_of(events->append("k", 1, numbered(2, 2))).ok());
}

BOOST_FIXTURE_TEST_CASE(a_server_that_falls_silent_costs_a_timeout, in_postgres) {
  breakable_link link(server().port);
  PostgresJournal events({.url = postgres_server::url_at(link.port()), .timeout = 2s});
  sync_wait(events.append("k", 0, numbered(1, 1)));
  link.make(breakable_link::state::silent);
  BOOST_TEST(outcome_of(events.last_sequence("k")).error().message() ==
             "PostgreSQL: no answer in 2s");
  link.make(breakable_link::state::whole);
  BOOST_TEST(sync_wait(events.last_sequence("k")) == 1U);
}

BOOST_FIXTURE_TEST_CASE(actors_go_on_through_a_restart_in_mid_write, in_postgres) {
  constexpr int writers = 4;
  const auto events = open();
  actor_system actors({.threads = 2, .on_crash_report = {}});
  std::atomic<int> acknowledged{0};
  std::atomic<int> unknown{0};
  std::atomic<int> wrong{0};
  std::jthread load([&](const std::stop_token& done) {
    on_threads(writers, [&](int who) {
      const event_source<int, int> sum{.key = std::to_string(who), .fold = std::plus<>()};
      const auto actor = spawn_persistent<reply<int>>(
          actors, events, sum, [](int, const reply<int>& to) { return effect<int, int>{{1}, to}; },
          {.restarts = {.limit = 1000, .max_delay = 50ms}});
      int least = 0;  // What the journal must hold, and what it may.
      int most = 0;
      while (!done.stop_requested()) {
        const result<int> count = query<int>(actor, std::identity(), 1min);
        ++most;
        ++(count ? acknowledged : unknown);
        if (count) wrong += int{*count <= least || *count > most};
        if (count) least = most = *count;
      }
      const int stored = persistent_query(events, sum).get().value();
      wrong += int{stored < least || stored > most || least == 0};
    });
  });
  for (int restarts = 0; restarts <= 3; ++restarts) {
    if (restarts != 0) server().crash();
    if (restarts != 0) server().start();
    wait_until([&, before = acknowledged.load()] { return acknowledged > before + 50; });
  }
  load = {};
  BOOST_TEST(unknown > 0);
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(a_bad_url_is_refused_without_its_password) {
  for (const char* url :
       {"", "postgresql://u:secret@127.0.0.1/db?colour=red",
        "postgresql://u:my@secret@127.0.0.1/db", "postgresql://u:secret/x@127.0.0.1",
        "postgresql://u:secret%@127.0.0.1"}) {
    const auto make = [url] { PostgresJournal({.url = url}); };
    BOOST_TEST((refuses(make, "url") && !refuses(make, "secret")), url);
  }
}

BOOST_AUTO_TEST_SUITE_END()
