// The journal's tables. A new database is made as schema 1 and then migrated, as an old one is.
#pragma once

#include <holdfast/sql/rows.hpp>

#include <boost/algorithm/string/replace.hpp>

namespace holdfast::detail {

inline constexpr std::uint64_t journal_schema_version = 2;

inline std::string quoted_name(const std::string& name) {
  return '"' + boost::replace_all_copy(name, "\"", "\"\"") + '"';
}

class sql_schema {
  const sql_dialect dialect_;
  const std::string prefix_;

 public:
  sql_schema(const sql_dialect& dialect, const std::string& prefix)
      : dialect_(dialect), prefix_(checked_prefix(prefix)) {}

  /// Makes or migrates the tables, in one transaction.
  void open(sql_connection& db) const {
    if (version(db) == journal_schema_version) return;
    begin(db);
    if (dialect_.lock_schema != nullptr) db.execute(dialect_.lock_schema);
    const std::uint64_t found = version(db);  // Another process may have been first.
    if (found < 1) make_version_1(db);
    if (found < 2) make_version_2(db);
    db.execute("COMMIT");
  }

  /// Zero if there are no tables. It refuses a version that this release does not know.
  std::uint64_t version(sql_connection& db) const {
    bool exists = false;
    db.execute(dialect_.find_table, {sql_text{prefix_ + "schema"}}, [&](auto) { exists = true; });
    if (!exists) return 0;
    const std::uint64_t found =
        db.number("SELECT version FROM " + versions + " ORDER BY version").value_or(0);
    if (found != 0 && found <= journal_schema_version) return found;
    throw journal_error(errc::journal_incompatible,
                        "the journal's schema is version " +
                            (found != 0 ? std::to_string(found) : "unknown") +
                            ", and this release reads up to " +
                            std::to_string(journal_schema_version) + ": use a newer one");
  }

  bool is_embedded() const noexcept { return dialect_.is_embedded; }

  void begin(sql_connection& db) const { db.execute(dialect_.begin); }

  /// Begins a transaction during which nobody else registers a projection.
  void begin_with_projections_fixed(sql_connection& db) const {
    begin(db);
    db.execute("UPDATE " + versions + " SET version = version");
  }

  /// In a transaction.
  void index_tags(sql_connection& db, std::uint64_t position,
                  const std::vector<std::string>& given) const {
    if (given.size() == 1) return db.insert(add_tag_, {sql_text{indexed(given[0])}, position});
    for (const std::string_view tag : indexed(given))
      db.insert(add_tag_, {sql_text{tag}, position});
  }

  const std::string versions = name("schema");
  const std::string heads = name("heads");
  const std::string events = name("events");
  const std::string snapshots = name("snapshots");
  const std::string positions = name("positions");
  const std::string tags = name("tags");
  const std::string timers = name("timers");
  const std::string projections = name("projections");

  /// A query for the highest position that is known to have been given out.
  const std::string highest_position =
      "SELECT coalesce(max(position), 0) FROM (SELECT max(position) AS position FROM " + events +
      " UNION ALL SELECT max(position) FROM " + projections + ") known";

 private:
  // PostgreSQL cuts a name short at 63 bytes, which could make two of them one.
  static std::string checked_prefix(const std::string& prefix) {
    if (prefix.size() > 40 || prefix.find('\0') != std::string::npos) {
      refuse("table_prefix", "at most 40 bytes, none of them zero", '"' + prefix + '"');
    }
    return prefix;
  }

  std::string name(const char* table) const { return quoted_name(prefix_ + table); }

  /// In `columns`, TEXT, BLOB and NUMBER stand for the dialect's types.
  void make(sql_connection& db, const std::string& table, std::string columns,
            bool is_index = false) const {
    boost::replace_all(columns, "TEXT", std::string(dialect_.text_type) + " NOT NULL");
    boost::replace_all(columns, "BLOB", std::string(dialect_.blob_type) + " NOT NULL");
    boost::replace_all(columns, "NUMBER", "BIGINT NOT NULL");
    db.execute("CREATE TABLE " + table + " (" + columns + ')' + dialect_.table_suffix +
               (is_index ? dialect_.index_table_suffix : ""));
  }

  void make_version_1(sql_connection& db) const {
    const std::string record = "key TEXT, sequence NUMBER, data BLOB, checksum NUMBER";
    make(db, versions, "version BIGINT PRIMARY KEY");
    make(db, heads, "key TEXT PRIMARY KEY, sequence NUMBER");
    make(db, events, record + ", tags TEXT, PRIMARY KEY (key, sequence)");
    make(db, snapshots, record + ", PRIMARY KEY (key, sequence)");
    db.execute("INSERT INTO " + versions + " VALUES (1)");
  }

  // The first statement waits for the writers of schema 1 that are at work. Their later appends
  // have no position, and fail.
  void make_version_2(sql_connection& db) const {
    db.execute("ALTER TABLE " + events + " ADD COLUMN position BIGINT");
    db.execute("ALTER TABLE " + events + " ADD COLUMN time BIGINT NOT NULL DEFAULT 0");
    make(db, tags, "tag TEXT, position NUMBER, PRIMARY KEY (tag, position)", true);
    make(db, timers,
         "key TEXT, name TEXT, family TEXT, due NUMBER, claimable NUMBER, data BLOB,"
         " PRIMARY KEY (key, name)");
    make(db, projections,
         "name TEXT PRIMARY KEY, tag TEXT, position NUMBER, checksum NUMBER, data BLOB");
    db.execute("CREATE INDEX " + name("timers_claimable") + " ON " + timers +
               " (family, claimable)");
    db.make_positions(positions, place_events(db), events);
    db.execute("CREATE UNIQUE INDEX " + name("events_position") + " ON " + events + " (position)");
    db.execute("UPDATE " + versions + " SET version = 2");
  }

  /// Schema 1 has no order among keys, so they come one after another. Gives the last position.
  std::uint64_t place_events(sql_connection& db) const {
    struct row {
      std::string key;
      std::uint64_t sequence;
      std::vector<std::string> tags;
    };
    const std::string placed = name("placed");
    const std::string add = "INSERT INTO " + placed + " VALUES ($1, $2, $3)";
    const std::string next = "SELECT key, sequence, tags FROM " + events +
                             " WHERE (key, sequence) > ($1, $2) ORDER BY key, sequence LIMIT $3";
    make(db, placed, "key TEXT, sequence NUMBER, position NUMBER, PRIMARY KEY (key, sequence)",
         true);
    db.prepare_to_rewrite(events);
    std::uint64_t position = 0;
    for (row last{"", 0, {}};;) {
      std::vector<row> page;
      db.execute(next, {sql_text{last.key}, last.sequence, rows_at_once}, [&](auto found) {
        page.push_back({std::string(found[0]), sequence_of(found[1]), tags_of(found[2])});
      });
      for (const row& each : page) {
        db.insert(add, {sql_text{each.key}, each.sequence, ++position});
        index_tags(db, position, each.tags);
      }
      if (page.size() < rows_at_once) break;
      last = std::move(page.back());
    }
    db.execute("UPDATE " + events + " SET position = (SELECT position FROM " + placed +
               " p WHERE p.key = " + events + ".key AND p.sequence = " + events + ".sequence)");
    db.execute("DROP TABLE " + placed);
    return position;
  }

  const std::string add_tag_ = "INSERT INTO " + tags + " VALUES ($1, $2)";
};

}  // namespace holdfast::detail
