// Each kind of journal, on a database of its own.
#pragma once

#include <holdfast/memory_journal.hpp>
#include <holdfast/postgres_journal.hpp>
#include <holdfast/sqlite_journal.hpp>

#include "support/postgres_server.hpp"
#include "support/real.hpp"

using records = std::vector<journal_record>;

struct in_memory {
  std::shared_ptr<MemoryJournal> open() const { return only; }
  std::shared_ptr<MemoryJournal> only = std::make_shared<MemoryJournal>();
};

struct in_sqlite {
  auto open(const std::string& prefix = "holdfast_") const {
    return std::make_shared<SqliteJournal>(SqliteJournal::options{place, prefix});
  }

  void sql(const std::string& statements) const {
    sqlite3* db = nullptr;
    sqlite3_open(place.c_str(), &db);
    sqlite3_busy_timeout(db, 5000);
    const int status = sqlite3_exec(db, statements.c_str(), nullptr, nullptr, nullptr);
    sqlite3_close(db);
    BOOST_REQUIRE(status == SQLITE_OK);
  }

  scratch_folder folder;
  std::string place = folder.path + "/a journal?.db";
};

/// The tests of one process share the server.
struct in_postgres {
  in_postgres() { sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public"); }

  static postgres_server& server() {
    static postgres_server shared;
    return shared;
  }

  auto open(const std::string& prefix = "holdfast_") const {
    return std::make_shared<PostgresJournal>(PostgresJournal::options{place, prefix});
  }

  void sql(const std::string& statements) const {
    PGconn* const db = PQconnectdb(place.c_str());
    PQsetNoticeProcessor(db, [](void*, const char*) {}, nullptr);
    PQclear(PQexec(db, statements.c_str()));
    const std::string error = PQerrorMessage(db);
    PQfinish(db);
    BOOST_REQUIRE_MESSAGE(error.empty(), error);
  }

  std::string place = server().url();
};

using every_journal = std::tuple<in_memory, in_sqlite, in_postgres>;
using every_database = std::tuple<in_sqlite, in_postgres>;

inline records numbered(std::uint64_t first, std::uint64_t last, const std::string& data = "x") {
  records made;
  for (std::uint64_t n = first; n <= last; ++n) made.push_back({n, data, {}, 7});
  return made;
}

template <class T>
result<T> outcome_of(task<T> work) {
  return detail::outcome_of([&] { return sync_wait(std::move(work)); });
}
