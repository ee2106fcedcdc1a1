// A journal in one SQLite file, which processes on one machine may share. Needs holdfast-sqlite.
#pragma once

#include <holdfast/sql/journal.hpp>
#include <holdfast/sql/sqlite_rebuild.hpp>

namespace holdfast {

class SqliteJournal final : public sql_journal {
 public:
  struct options {
    std::filesystem::path path{};  ///< Always a file, and made if it is missing.
    std::string table_prefix = "holdfast_";
    time_span timeout = std::chrono::seconds(5);  ///< For another process's lock.

    /// Promises that only Holdfast's journals write to the file or checkpoint it. That allows the
    /// faster WAL mode on a SQLite before 3.51.3, where another program could make it lose a
    /// commit.
    bool no_other_program_writes = false;
  };

  explicit SqliteJournal(const options& given)
      : sql_journal(detail::sqlite_connection::dialect, given.table_prefix, connector_for(given)) {}

 private:
  // An absolute path, so that ":memory:" and "file:..." are file names too.
  static connector connector_for(const options& given) {
    if (given.path.empty()) detail::refuse("SqliteJournal::options.path", "set", "empty");
    require_positive("SqliteJournal::options.timeout", given.timeout);
    return [file = std::filesystem::absolute(given.path), timeout = given.timeout,
            prefix = given.table_prefix, is_alone = given.no_other_program_writes,
            is_first = true]() mutable {
      auto db = std::make_unique<detail::sqlite_connection>(file, timeout, is_alone);
      detail::sqlite_rebuild rebuild(*db, prefix);
      if (!std::exchange(is_first, false) || !rebuild.is_due()) return db;
      // With no room or no turn for it, the old tables still serve.
      static_cast<void>(detail::outcome_of([&] { rebuild.run(); }));
      db.reset();
      return std::make_unique<detail::sqlite_connection>(file, timeout, is_alone);
    };
  }
};

}  // namespace holdfast
