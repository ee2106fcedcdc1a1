// Moves records out of WITHOUT ROWID tables, which schema 1 allows. There a row is its own index
// entry, so a search reads the whole of each large row that it passes.
#pragma once

#include <holdfast/sql/schema.hpp>
#include <holdfast/sql/sqlite_connection.hpp>

namespace holdfast::detail {

class sqlite_rebuild {
 public:
  /// Copying more would keep other writers out for too long.
  static constexpr std::uint64_t largest_file = std::uint64_t{1} << 30U;

  sqlite_rebuild(sql_connection& db, std::string prefix) : db_(db), prefix_(std::move(prefix)) {}

  bool is_due() {
    return (with_rowid("snapshots") || with_rowid("events")) &&
           db_.number("PRAGMA page_count").value_or(0) *
                   db_.number("PRAGMA page_size").value_or(0) <=
               largest_file;
  }

  /// One transaction. Names and columns stay, so whoever shares the file goes on unawares. It
  /// leaves the connection's settings fit for nothing else.
  void run() {
    sql_schema(sqlite_connection::dialect, prefix_).version(db_);  // Which refuses a newer one.

    // So that the user's own views and foreign keys do not follow the table that is put aside.
    db_.execute("PRAGMA legacy_alter_table = ON");
    db_.execute("PRAGMA foreign_keys = OFF");
    db_.execute("PRAGMA secure_delete = OFF");  // Which would write as much again, in zeros.
    db_.execute(sqlite_connection::dialect.begin);
    rebuild("snapshots");
    rebuild("events");
    db_.execute("COMMIT");
  }

 private:
  std::vector<std::string> definitions(const char* table, const std::string& condition) {
    std::vector<std::string> found;
    db_.execute("SELECT sql FROM sqlite_master WHERE tbl_name = $1 COLLATE NOCASE AND " + condition,
                {sql_text{prefix_ + table}}, [&](auto row) { found.emplace_back(row[0]); });
    return found;
  }

  /// The statement that would make it with a rowid, if it has none.
  std::optional<std::string> with_rowid(const char* table) {
    constexpr std::string_view suffix = " WITHOUT ROWID";
    for (const std::string& sql : definitions(table, "type = 'table'")) {
      if (sql.ends_with(suffix)) return sql.substr(0, sql.size() - suffix.size());
    }
    return std::nullopt;
  }

  void rebuild(const char* table) {
    const std::optional<std::string> create = with_rowid(table);
    if (!create) return;  // Another process was first.
    const std::vector<std::string> attached =
        definitions(table, "type IN ('index', 'trigger') AND sql NOT NULL");
    const std::string name = quoted_name(prefix_ + table);
    const std::string aside = quoted_name(prefix_ + table + " without rowid");
    db_.execute("ALTER TABLE " + name + " RENAME TO " + aside);
    db_.execute(*create);
    db_.execute("INSERT INTO " + name + " SELECT * FROM " + aside);
    db_.execute("DROP TABLE " + aside);
    for (const std::string& sql : attached) db_.execute(sql);
  }

  sql_connection& db_;
  const std::string prefix_;
};

}  // namespace holdfast::detail
