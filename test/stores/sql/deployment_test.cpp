// PostgreSQL as it is deployed: behind a pooler, with a standby, and through failovers.
#include "steady_writers.hpp"
#include "support/pgbouncer.hpp"

namespace {

std::shared_ptr<PostgresJournal> journal_at(const std::string& url, time_span timeout = 30s) {
  return std::make_shared<PostgresJournal>(
      PostgresJournal::options{.url = url, .timeout = timeout});
}

result<void> add_first(PostgresJournal& events, const std::string& key) {
  return outcome_of(events.append(key, 0, numbered(1, 1)));
}

/// For a journal whose timeout is short enough for a busy machine to miss.
void add_eventually(PostgresJournal& events, const std::string& key) {
  for (int n = 0; !add_first(events, key + std::to_string(n)); ++n)
    std::this_thread::sleep_for(10ms);
}

struct replicated {
  static constexpr const char* waiting_commits =
      " FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

  replicated() { primary.require_standby(); }

  std::string standby_first() const {
    return postgres_server::url_of({standby.port, primary.port});
  }
  std::string primary_first() const {
    return postgres_server::url_of({primary.port, standby.port});
  }

  postgres_server primary;
  postgres_server standby{postgres_server::standby_of{primary}};
};

struct environment_variable : detail::pinned {
  environment_variable(const char* given, const std::string& value) : name(given) {
    setenv(name, value.c_str(), 1);
  }
  ~environment_variable() { unsetenv(name); }

  const char* name;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(journal_deployments)

BOOST_AUTO_TEST_CASE(through_a_pooler_every_write_outlives_a_crash_and_no_setting_leaks) {
  postgres_server server;
  server.set("synchronous_commit", "off");
  server.set("wal_writer_delay", "10s");
  const pgbouncer pooler(server, 1);
  const auto events = journal_at(pooler.url());
  sync_wait(events->append("k", 0, numbered(1, 1)));
  sync_wait(events->read("k", 0, 1));
  BOOST_TEST(ask_postgres(pooler.url(),
                          "SELECT (SELECT count(*) FROM pg_settings WHERE source = 'session'"
                          " AND name <> 'application_name' AND name <> 'client_encoding')"
                          " + (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')"
                          " + (SELECT count(*) FROM pg_cursors)") == "0");

  ask_postgres(pooler.url(), "DISCARD ALL");
  for (std::uint64_t n = 2; n <= 21; ++n) sync_wait(events->append("k", n - 1, numbered(n, n)));
  sync_wait(events->save_snapshot("k", {5}));
  sync_wait(events->trim("k", 5));
  server.crash();
  server.start();
  BOOST_TEST(server.ask("SELECT min(sequence) || '-' || max(sequence) FROM holdfast_events") ==
             "6-21");
}

BOOST_FIXTURE_TEST_CASE(a_weak_synchronous_commit_is_raised_and_a_strong_one_kept, in_postgres) {
  sync_wait(open()->last_sequence("k"));
  sql("CREATE TABLE seen (mode text DEFAULT current_setting('synchronous_commit'));"
      "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
      " INSERT INTO seen DEFAULT VALUES; RAISE WARNING 'only a remark'; RETURN NULL; END $$;"
      "CREATE CONSTRAINT TRIGGER noted AFTER INSERT ON holdfast_events INITIALLY DEFERRED"
      " FOR EACH ROW EXECUTE FUNCTION note()");
  for (const std::string& mode :
       std::vector<std::string>{"off", "local", "remote_write", "on", "remote_apply"}) {
    add_first(*journal_at(place + "?options=-csynchronous_commit%3D" + mode), mode).value();
    BOOST_TEST(server().ask("DELETE FROM seen RETURNING mode") ==
               (mode == "remote_apply" ? mode : "on"));
  }
}

BOOST_FIXTURE_TEST_CASE(the_server_ends_a_read_that_the_journal_has_given_up, in_postgres) {
  const pgbouncer pooler(server());
  const auto events = journal_at(pooler.url(), 200ms);
  add_eventually(*events, "k");
  sql("ALTER TABLE holdfast_heads RENAME TO hidden;"
      "CREATE VIEW holdfast_heads AS SELECT hidden.* FROM hidden, pg_sleep(3600)");
  ask_postgres(pooler.url(), "DISCARD ALL");
  sql("INSERT INTO hidden VALUES ('slow', 1)");
  BOOST_TEST(failed_with(outcome_of(events->last_sequence("slow")), errc::journal_failed));
  server().wait_for("SELECT count(*) = 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
}

BOOST_FIXTURE_TEST_CASE(while_the_standby_is_away_one_commit_waits_and_none_is_acknowledged,
                        replicated) {
  const pgbouncer pooler(primary);
  const std::array journals{journal_at(primary.url(), 200ms), journal_at(pooler.url(), 200ms)};
  add_eventually(*journals[0], "direct");
  add_eventually(*journals[1], "pooled");
  standby.crash();
  for (int n = 0; n < 10; ++n) {
    BOOST_TEST(
        failed_with(add_first(*journals.at(n % 2), std::to_string(n)), errc::journal_failed));
  }
  BOOST_TEST(std::stoi(primary.ask(std::string("SELECT count(*)") + waiting_commits)) <= 2);
  BOOST_TEST(sync_wait(journal_at(pooler.url())->last_sequence("0")) == 0U);

  standby.start();
  add_eventually(*journals[0], "direct again");
  add_eventually(*journals[1], "pooled again");

  // An operator who cancels the wait gets the client a success, and a warning that may be muted.
  const auto patient = journal_at(primary.url() + "?options=-cclient_min_messages%3Derror");
  standby.crash();
  auto cancelled = std::async(std::launch::async, [&] { return add_first(*patient, "cancelled"); });
  primary.wait_for(std::string("SELECT bool_or(pg_cancel_backend(pid))") + waiting_commits);
  BOOST_TEST(says(cancelled.get(), errc::journal_failed, "not confirmed"));
}

BOOST_FIXTURE_TEST_CASE(of_several_hosts_it_finds_the_primary_unless_told_otherwise, replicated) {
  BOOST_TEST(add_first(*journal_at(standby_first()), "k").ok());
  standby.wait_for("SELECT to_regclass('holdfast_heads') IS NOT NULL");
  const auto is_on_standby = [](const std::string& url) {
    return says(add_first(*journal_at(url), "other"), errc::journal_failed, "25006");
  };
  BOOST_TEST(is_on_standby(standby.url()));
  BOOST_TEST(is_on_standby(standby_first() + "?target_session_attrs=any"));
  BOOST_TEST(is_on_standby(primary_first() + "?target_session_attrs=standby"));
  {
    const environment_variable target("PGTARGETSESSIONATTRS", "any");
    BOOST_TEST(is_on_standby(standby_first()));
  }
  {
    const environment_variable hosts("PGHOST", "127.0.0.1,127.0.0.1");
    const std::string ports = std::to_string(standby.port) + ',' + std::to_string(primary.port);
    const std::string rest = "user=tester dbname=postgres application_name='a\\'b\\\\' port=";
    BOOST_TEST(add_first(*journal_at(rest + ports), "from the environment").ok());
  }

  primary.set("synchronous_standby_names", "");
  standby.freeze();
  const auto events = journal_at(standby_first() + "?connect_timeout=2");
  BOOST_TEST(add_first(*events, "past a frozen host").ok());
  standby.thaw();
  primary.crash();
  BOOST_TEST(says(outcome_of(events->last_sequence("k")), errc::journal_failed, "is a standby"));
}

BOOST_FIXTURE_TEST_CASE(it_follows_poolers_whose_servers_change_roles, replicated) {
  const pgbouncer first(primary);
  const pgbouncer second(standby);
  const auto both =
      journal_at(postgres_server::url_of({second.port, first.port}, pgbouncer::login));
  const auto one = journal_at(first.url());
  BOOST_TEST(add_first(*both, "both").ok());
  BOOST_TEST(add_first(*one, "one").ok());

  // The second pooler goes on greeting its clients as a standby would.
  primary.crash();
  standby.promote();
  primary.start_as({standby});
  add_eventually(*both, "after");
  result<std::uint64_t> read = outcome_of(one->last_sequence("one"));
  while (!read && !says(read, errc::journal_failed, "is a standby")) {
    read = outcome_of(one->last_sequence("one"));
  }
  BOOST_TEST(!read.ok());
  first.point_at(standby);
  add_eventually(*one, "pointed");
  BOOST_TEST(sync_wait(one->last_sequence("one")) == 1U);
}

BOOST_FIXTURE_TEST_CASE(it_leaves_a_replaced_primary_that_still_runs, replicated) {
  const auto events = journal_at(primary_first(), 500ms);
  add_eventually(*events, "before");
  standby.promote();
  add_eventually(*events, "after");
  BOOST_TEST(standby.ask("SELECT count(*) > 0 FROM holdfast_heads WHERE key LIKE 'after%'") == "t");
}

BOOST_FIXTURE_TEST_CASE(a_refused_login_is_an_outage_and_a_missing_database_or_right_is_not,
                        in_postgres) {
  sql("DROP ROLE IF EXISTS guest; CREATE ROLE guest LOGIN PASSWORD 'right'");
  sync_wait(open()->last_sequence("k"));
  const pgbouncer pooler(server());
  const unsigned short port = server().port;
  const auto fails = [](const std::string& url, errc code, const char* cause) {
    const result<void> refused = add_first(*journal_at(url), "k");
    BOOST_TEST(says(refused, code, cause), url << ": " << (refused ? failure() : refused.error()));
    BOOST_TEST(!says(refused, code, "secret"));
  };
  constexpr errc lasting = errc::journal_incompatible;
  constexpr errc outage = errc::journal_failed;
  fails(postgres_server::url_of({port}, "guest:secret"), outage, "password");
  fails(postgres_server::url_of({port}, "guest"), outage, "password");
  fails(postgres_server::url_of({free_port(), port}, "guest:secret"), outage, "password");
  fails(postgres_server::url_of({pooler.port}, "tester:secret"), outage, "authentication failed");
  fails(place + "?dbname=missing", lasting, "\"missing\" does not exist");
  fails(pooler.url() + "?dbname=missing", lasting, "no such database");
  fails(postgres_server::url_of({port}, "guest:right"), lasting, "schema");

  sql("ALTER ROLE guest CONNECTION LIMIT 0");
  fails(postgres_server::url_of({port}, "guest:right"), errc::journal_failed, "too many");
  fails(postgres_server::url_of({free_port()}, "guest:secret"), errc::journal_failed, "refused");
}

BOOST_FIXTURE_TEST_CASE(a_password_is_asked_for_at_each_connection, in_postgres) {
  sql("DROP ROLE IF EXISTS rotated; CREATE ROLE rotated LOGIN SUPERUSER PASSWORD 'first'");
  std::optional<std::string> password = "first";
  PostgresJournal events({.url = postgres_server::url_of({server().port}, "rotated:stale"),
                          .password = [&] { return password.value(); }});
  BOOST_TEST(add_first(events, "a").ok());
  sql("ALTER ROLE rotated PASSWORD 'se cond''s'");
  sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'rotated'");
  BOOST_TEST(says(add_first(events, "b"), errc::journal_failed, "28P01"));
  password.reset();
  BOOST_TEST(says(add_first(events, "b"), errc::journal_failed, "password function"));
  password = "se cond's";
  BOOST_TEST(add_first(events, "b").ok());
}

BOOST_AUTO_TEST_CASE(certificate_files_are_read_at_each_connection) {
  const postgres_server server;
  const scratch_folder folder;
  const auto certify = [&](const std::string& key, const std::string& certificate) {
    const std::string script =
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
        R"( -keyout "$0" -out "$1" 2>&1)";
    child_process made(unprivileged(folder, {"sh", "-c", script, key, certificate}));
    BOOST_REQUIRE(made.wait() == 0);
  };
  certify(server.file("server.key"), server.file("server.crt"));
  server.set("ssl", "on");
  const std::string trusted = folder.path + "/trusted.crt";
  certify(folder.path + "/other.key", trusted);
  const auto events = journal_at(server.url() + "?sslmode=verify-ca&sslrootcert=" + trusted);
  BOOST_TEST(says(add_first(*events, "k"), errc::journal_failed, "certificate"));
  std::filesystem::remove(trusted);
  std::filesystem::copy_file(server.file("server.crt"), trusted);
  BOOST_TEST(add_first(*events, "k").ok());
}

BOOST_FIXTURE_TEST_CASE(a_standby_whose_default_is_serializable_reads_and_is_an_outage_for_writes,
                        replicated) {
  const std::string serializable = "?options=-cdefault_transaction_isolation%3Dserializable";
  BOOST_TEST(add_first(*journal_at(primary.url() + serializable), "k").ok());
  standby.wait_for("SELECT to_regclass('holdfast_heads') IS NOT NULL");
  standby.wait_for("SELECT count(*) = 1 FROM holdfast_heads");
  const auto events = journal_at(standby.url() + serializable);
  BOOST_TEST(outcome_of(events->read("k", 0, 9)).value().size() == 1U);
  BOOST_TEST(failed_with(add_first(*events, "other"), errc::journal_failed));

  primary.ask(
      "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
      " RAISE feature_not_supported; END $$;"
      "CREATE TRIGGER no BEFORE INSERT ON holdfast_heads EXECUTE FUNCTION no()");
  BOOST_TEST(says(add_first(*journal_at(primary.url()), "other"), errc::journal_failed, "0A000"));
}

BOOST_FIXTURE_TEST_CASE(a_sequence_that_was_left_behind_is_mended, in_postgres) {
  const auto leave_behind = [&] { sql("ALTER SEQUENCE holdfast_positions RESTART"); };
  const auto newest = [&] { return sync_wait(open()->read_feed("", 0, 1000)).up_to; };
  const auto connected = open();
  sync_wait(connected->append("a", 0, numbered(1, 30)));
  leave_behind();
  BOOST_TEST(newest() == 30U);

  // Only a projection still knows of the positions of erased events.
  sync_wait(connected->open_projection("p", ""));
  sync_wait(connected->save_projection("p", 0, {30}));
  sync_wait(connected->erase("a"));
  leave_behind();
  BOOST_TEST(add_first(*open(), "b").ok());
  BOOST_TEST(feed_of(*open(), "", 30) == "b1 ");

  // As when a pooler is pointed at the new server.
  leave_behind();
  BOOST_TEST(says(add_first(*connected, "c"), errc::journal_failed, "behind"));
  BOOST_TEST(add_first(*connected, "c").ok());
  leave_behind();
  BOOST_TEST(says(outcome_of(connected->read_feed("", 0, 9)), errc::journal_failed, "behind"));
  BOOST_TEST(feed_of(*connected, "", 30) == "b1 c1 ");

  // A role that may use the sequence, but not set it.
  sql("DROP ROLE IF EXISTS writer; CREATE ROLE writer LOGIN PASSWORD 'w';"
      "GRANT USAGE ON SCHEMA public TO writer; GRANT ALL ON ALL TABLES IN SCHEMA public TO writer;"
      "GRANT SELECT, USAGE ON holdfast_positions TO writer");
  leave_behind();
  add_first(*journal_at(postgres_server::url_of({server().port}, "writer:w")), "d").value();
  BOOST_TEST(feed_of(*open(), "", 30) == "b1 c1 d1 ");
}

BOOST_FIXTURE_TEST_CASE(no_acknowledged_event_is_lost_as_servers_die_freeze_and_fail_over,
                        replicated) {
  primary.set("synchronous_commit", "off");
  pgbouncer pooler(primary);
  steady_writers load({journal_at(pooler.url(), 500ms), journal_at(standby_first(), 500ms)});
  const auto outage = [&](const std::function<void()>& begin, const std::function<void()>& end) {
    load.wait_for_progress();
    begin();
    load.wait_for_failure();
    end();
  };
  outage([&] { primary.crash(); }, [&] { primary.start(); });
  outage([&] { pooler.kill(); }, [&] { pooler.start(); });
  outage([&] { standby.crash(); }, [&] { standby.start(); });
  outage([&] { standby.freeze(); }, [&] { standby.thaw(); });
  outage([&] { primary.freeze(); }, [&] { primary.thaw(); });
  outage([&] { primary.freeze(); },
         [&] {
           standby.promote();
           pooler.point_at(standby);
         });
  load.wait_for_progress();
  primary.crash();
  load.wait_for_progress();
  load.finish();
  BOOST_TEST(load.wrong == 0);
}

BOOST_AUTO_TEST_SUITE_END()
