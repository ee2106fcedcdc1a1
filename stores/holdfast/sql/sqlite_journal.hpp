// A journal in one SQLite file, which processes on one machine may share. Needs holdfast-sqlite.
#pragma once

#include <holdfast/sql/journal.hpp>

#include <filesystem>
#include <sqlite3.h>
#include <unordered_map>

namespace holdfast {

namespace detail {

class sqlite_connection final : public sql_connection {
 public:
  static constexpr sql_dialect dialect{
      "TEXT",
      "BLOB",
      " WITHOUT ROWID",
      "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = $1 COLLATE NOCASE",
      "BEGIN IMMEDIATE",
      nullptr};

  sqlite_connection(const std::filesystem::path& file, time_span timeout)
      : file_(file), timeout_(timeout) {
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
    db_.reset(opened);
    check(status);
    execute("PRAGMA journal_mode = WAL");
    execute("PRAGMA synchronous = FULL");
    execute("PRAGMA fullfsync = ON");
  }

  // SQLite's own busy handler is skipped when the journal mode changes, and backs off so far that a
  // second writer would starve.
  std::size_t execute(const std::string& sql, std::initializer_list<sql_value> values = {},
                      const sql_row_reader& read = {}) override {
    const time_point gives_up = later(real_clock::now(), timeout_);
    int status = try_execute(sql, values, read);
    while (status == SQLITE_BUSY && real_clock::now() < gives_up) {
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      status = try_execute(sql, values, read);
    }
    check(status);
    return static_cast<std::size_t>(sqlite3_changes(db_.get()));
  }

 private:
  template <class Handle>
  using owner = std::unique_ptr<Handle, int (*)(Handle*)>;

  void check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    const errc code = status == SQLITE_CORRUPT  ? errc::journal_corrupt
                      : status == SQLITE_NOTADB ? errc::journal_incompatible
                                                : errc::journal_failed;
    throw journal_error(code, file_.string() + ": " + sqlite3_errmsg(db_.get()));
  }

  int try_execute(const std::string& sql, std::initializer_list<sql_value> values,
                  const sql_row_reader& read) {
    owner<sqlite3_stmt>& kept = prepared_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
    if (!kept) {
      sqlite3_stmt* made = nullptr;
      const int status = sqlite3_prepare_v2(db_.get(), sql.c_str(), -1, &made, nullptr);
      kept.reset(made);
      if (status != SQLITE_OK) return status;
    }
    const owner<sqlite3_stmt> statement(kept.get(), sqlite3_reset);
    std::array<char, 3> name{'$', '0'};
    for (const sql_value& value : values) {
      ++name[1];
      check(bind(kept.get(), sqlite3_bind_parameter_index(kept.get(), name.data()), value));
    }

    std::vector<std::string_view> row;
    for (;;) {
      const int status = sqlite3_step(kept.get());
      if (status != SQLITE_ROW) return status;
      row.clear();
      for (int column = 0; column < sqlite3_column_count(kept.get()); ++column) {
        const auto* bytes = static_cast<const char*>(sqlite3_column_blob(kept.get(), column));
        row.emplace_back(bytes, sqlite3_column_bytes(kept.get(), column));
      }
      if (read) read(row);
    }
  }

  static int bind(sqlite3_stmt* statement, int index, const sql_value& value) {
    const auto start = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
    if (const auto* text = std::get_if<sql_text>(&value)) {
      return sqlite3_bind_text64(statement, index, start(text->bytes), text->bytes.size(),
                                 SQLITE_STATIC, SQLITE_UTF8);
    }
    if (const auto* blob = std::get_if<sql_blob>(&value)) {
      return sqlite3_bind_blob64(statement, index, start(blob->bytes), blob->bytes.size(),
                                 SQLITE_STATIC);
    }
    return sqlite3_bind_int64(statement, index, as_bigint(std::get<std::uint64_t>(value)));
  }

  const std::filesystem::path file_;
  const time_span timeout_;
  owner<sqlite3> db_{nullptr, sqlite3_close};
  std::unordered_map<std::string, owner<sqlite3_stmt>> prepared_;
};

}  // namespace detail

class SqliteJournal final : public sql_journal {
 public:
  struct options {
    std::filesystem::path path{};  ///< Always a file, and made if it is missing.
    std::string table_prefix = "holdfast_";
    time_span timeout = std::chrono::seconds(5);  ///< For another process's lock.
  };

  explicit SqliteJournal(const options& given)
      : sql_journal(detail::sqlite_connection::dialect, given.table_prefix, connector_for(given)) {}

 private:
  // An absolute path, so that ":memory:" and "file:..." are file names too.
  static connector connector_for(const options& given) {
    if (given.path.empty()) detail::refuse("SqliteJournal::options.path", "set", "empty");
    require_positive("SqliteJournal::options.timeout", given.timeout);
    return [file = std::filesystem::absolute(given.path), timeout = given.timeout] {
      return std::make_unique<detail::sqlite_connection>(file, timeout);
    };
  }
};

}  // namespace holdfast
