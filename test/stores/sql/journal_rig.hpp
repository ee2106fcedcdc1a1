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

  /// Gives the last row's first value.
  std::string sql(const std::string& statements) const {
    sqlite3* db = nullptr;
    sqlite3_open(place.c_str(), &db);
    sqlite3_busy_timeout(db, 5000);
    std::string value;
    const auto keep = [](void* into, int, char** row, char**) {
      *static_cast<std::string*>(into) = row[0];
      return 0;
    };
    const int status = sqlite3_exec(db, statements.c_str(), keep, &value, nullptr);
    sqlite3_close(db);
    BOOST_REQUIRE(status == SQLITE_OK);
    return value;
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

  std::string sql(const std::string& statements) const { return server().ask(statements); }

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
bool says(const result<T>& outcome, errc code, std::string_view words) {
  return failed_with(outcome, code) && outcome.error().message().find(words) != std::string::npos;
}

template <class T>
result<T> outcome_of(task<T> work) {
  return detail::outcome_of([&] { return sync_wait(std::move(work)); });
}
