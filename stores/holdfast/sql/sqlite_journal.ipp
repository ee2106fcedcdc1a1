#pragma once

#include <holdfast/core/outcome.hpp>
#include <holdfast/sql/sqlite_rebuild.hpp>
#include <holdfast/sqlite_journal.hpp>

namespace holdfast {

// An absolute path, so that ":memory:" and "file:..." are file names too.
static auto sqlite_connector(const SqliteJournal::options& given) {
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

SqliteJournal::SqliteJournal(const options& given)
    : sql_journal(detail::sqlite_connection::dialect, given.table_prefix, sqlite_connector(given)) {
}

}  // namespace holdfast
