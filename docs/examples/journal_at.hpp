// The journal that a command line names: a file, or a postgresql:// URL.
#pragma once

#include <holdfast/postgres_journal.hpp>
#include <holdfast/sqlite_journal.hpp>

#include <boost/algorithm/string/trim.hpp>

inline std::shared_ptr<holdfast::sql_journal> journal_at(const std::string& place) {
  using holdfast::PostgresJournal, holdfast::SqliteJournal;
  const std::string url = boost::trim_copy(place);
  if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
    return std::make_shared<PostgresJournal>(PostgresJournal::options{url});
  }
  if (url.find("://") != std::string::npos) {
    throw std::invalid_argument("a journal's URL must start with postgresql://");
  }
  return std::make_shared<SqliteJournal>(SqliteJournal::options{place});
}
