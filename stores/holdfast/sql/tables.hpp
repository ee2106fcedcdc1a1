// The journal's schema, and the statements on it. Each call blocks.
#pragma once

#include <holdfast/sql/connection.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <ranges>

namespace holdfast::detail {

inline constexpr std::uint64_t journal_schema_version = 1;

inline std::string quoted_name(const std::string& name) {
  return '"' + boost::replace_all_copy(name, "\"", "\"\"") + '"';
}

class sql_tables {
 public:
  sql_tables(const sql_dialect& dialect, const std::string& prefix)
      : dialect_(dialect),
        prefix_(checked_prefix(prefix)),
        schema_(quoted_name(prefix + "schema")),
        heads_(quoted_name(prefix + "heads")),
        events_(quoted_name(prefix + "events")),
        snapshots_(quoted_name(prefix + "snapshots")) {}

  /// Makes the tables if there are none, and refuses those of another version.
  void open(sql_connection& db) const {
    if (!exist(db)) create(db);
    std::string version = "unknown";
    db.execute("SELECT version FROM " + schema_ + " ORDER BY version", {},
               [&](auto row) { version = row[0]; });
    if (version == std::to_string(journal_schema_version)) return;
    throw journal_error(errc::journal_incompatible,
                        "the journal's schema is version " + version + ", and this release reads " +
                            std::to_string(journal_schema_version) + ": use a newer one");
  }

  void begin(sql_connection& db) const { db.execute(dialect_.begin); }

  /// In a transaction. False, with nothing changed, if `after` is not the key's last number.
  bool append(sql_connection& db, std::string_view key, std::uint64_t after,
              const std::vector<journal_record>& events) const {
    const std::uint64_t last = events.back().sequence;
    const std::size_t claimed = after == 0 ? db.execute(first_head_, {sql_text{key}, last})
                                           : db.execute(move_head_, {sql_text{key}, last, after});
    if (claimed == 0) return false;
    for (const journal_record& event : events) {
      std::string tags;
      for (const std::string& tag : event.tags) tags.append(tags.empty() ? "" : "\n").append(tag);
      db.execute(add_event_, {sql_text{key}, event.sequence, sql_blob{event.data},
                              std::uint64_t{event.checksum}, sql_text{tags}});
    }
    return true;
  }

  std::vector<journal_record> read_page(sql_connection& db, std::string_view key,
                                        std::uint64_t after, std::uint64_t limit,
                                        page_bytes most) const {
    std::vector<journal_record> page;
    db.select_records("SELECT sequence, data, checksum, tags FROM " + events_ +
                          " WHERE key = $1 AND sequence > $2 ORDER BY sequence LIMIT $3",
                      {sql_text{key}, after, std::min(limit, rows_at_once)}, most.size,
                      [&](auto row) {
                        journal_record& event = page.emplace_back(record_of(row));
                        for (const auto tag : std::views::split(row[3], '\n')) {
                          event.tags.emplace_back(tag.begin(), tag.end());
                        }
                      });
    return page;
  }

  /// Page by page, so that no statement has more to do than its timeout allows.
  std::vector<journal_record> read(sql_connection& db, std::string_view key, std::uint64_t after,
                                   std::uint64_t limit) const {
    std::vector<journal_record> all;
    for (bool has_more = true; has_more && all.size() < limit;) {
      std::vector<journal_record> page =
          read_page(db, key, after, limit - all.size(), page_bytes());
      std::size_t bytes = size_of(page);
      for (const journal_record& event : page) bytes += event.tags.size();  // Their line feeds.
      const bool is_full = page.size() == rows_at_once || bytes >= page_bytes().size;
      has_more = is_full && page.back().sequence > after;  // Damaged numbers may go back.
      if (has_more) after = page.back().sequence;
      std::ranges::move(page, std::back_inserter(all));
    }
    return all;
  }

  std::uint64_t last_sequence(sql_connection& db, std::string_view key) const {
    std::uint64_t last = 0;
    db.execute("SELECT sequence FROM " + heads_ + " WHERE key = $1", {sql_text{key}},
               [&](auto row) { last = sequence_of(row[0]); });
    return last;
  }

  void save_snapshot(sql_connection& db, std::string_view key, const journal_record& saved) const {
    begin(db);
    db.execute(
        "INSERT INTO " + snapshots_ +
            " VALUES ($1, $2, $3, $4) ON CONFLICT (key, sequence)"
            " DO UPDATE SET data = excluded.data, checksum = excluded.checksum",
        {sql_text{key}, saved.sequence, sql_blob{saved.data}, std::uint64_t{saved.checksum}});
    db.delete_records(" FROM " + snapshots_ +
                          " WHERE key = $1 AND sequence NOT IN (SELECT sequence FROM " +
                          snapshots_ + " WHERE key = $1 ORDER BY sequence DESC LIMIT $2)",
                      {sql_text{key}, std::uint64_t{snapshots_kept}});
    db.execute("COMMIT");
  }

  std::optional<journal_record> load_snapshot(sql_connection& db, std::string_view key,
                                              std::uint64_t up_to) const {
    std::optional<journal_record> found;
    db.select_records("SELECT sequence, data, checksum, '' AS tags FROM " + snapshots_ +
                          " WHERE key = $1 AND sequence <= $2 ORDER BY sequence DESC LIMIT 1",
                      {sql_text{key}, up_to}, max_snapshot_size,
                      [&](auto row) { found = record_of(row); });
    return found;
  }

  void trim(sql_connection& db, std::string_view key, std::uint64_t up_to) const {
    const std::string range =
        " FROM " + events_ + " WHERE key = $1 AND sequence > $2 AND sequence <= $3";
    const std::string oldest = "SELECT sequence" + range +
                               " AND sequence <= (SELECT max(sequence) FROM " + snapshots_ +
                               " WHERE key = $1) ORDER BY sequence LIMIT $4";
    begin(db);
    for (std::uint64_t last = 0, count = rows_at_once; count == rows_at_once;) {
      const std::uint64_t after = last;
      count = 0;
      db.execute(oldest, {sql_text{key}, after, up_to, rows_at_once}, [&](auto row) {
        last = sequence_of(row[0]);
        ++count;
      });
      if (count != 0) db.delete_records(range, {sql_text{key}, after, last});
    }
    db.execute("COMMIT");
  }

 private:
  static constexpr std::uint64_t rows_at_once = 1000;

  // PostgreSQL cuts a name short at 63 bytes, which could make two of them one.
  static std::string checked_prefix(const std::string& prefix) {
    if (prefix.size() > 40 || prefix.find('\0') != std::string::npos) {
      refuse("table_prefix", "at most 40 bytes, none of them zero", '"' + prefix + '"');
    }
    return prefix;
  }

  static std::uint64_t sequence_of(std::string_view text) {
    if (const auto number = codec<std::uint64_t>::decode(text)) return *number;
    throw journal_error(errc::journal_corrupt, "a sequence number is corrupt");
  }

  // A checksum that is no number is just a wrong one.
  static journal_record record_of(std::span<const std::string_view> row) {
    journal_record record{sequence_of(row[0]), std::string(row[1])};
    const std::optional<std::uint32_t> checksum = codec<std::uint32_t>::decode(row[2]);
    record.checksum = checksum ? *checksum : ~record.right_checksum();
    return record;
  }

  bool exist(sql_connection& db) const {
    bool is_found = false;
    db.execute(dialect_.find_table, {sql_text{prefix_ + "schema"}}, [&](auto) { is_found = true; });
    return is_found;
  }

  void create(sql_connection& db) const {
    const std::string text = std::string(dialect_.text_type) + " NOT NULL";
    const std::string record = "key " + text + ", sequence BIGINT NOT NULL, data " +
                               dialect_.blob_type + " NOT NULL, checksum BIGINT NOT NULL";
    const auto make = [&](const std::string& table, const std::string& columns) {
      db.execute("CREATE TABLE " + table + " (" + columns + ')' + dialect_.table_suffix);
    };
    begin(db);
    if (dialect_.lock_schema != nullptr) db.execute(dialect_.lock_schema);
    if (!exist(db)) {
      make(schema_, "version BIGINT PRIMARY KEY");
      make(heads_, "key " + text + " PRIMARY KEY, sequence BIGINT NOT NULL");
      make(events_, record + ", tags " + text + ", PRIMARY KEY (key, sequence)");
      make(snapshots_, record + ", PRIMARY KEY (key, sequence)");
      db.execute("INSERT INTO " + schema_ + " VALUES ($1)", {journal_schema_version});
    }
    db.execute("COMMIT");
  }

  const sql_dialect dialect_;
  const std::string prefix_;
  const std::string schema_;
  const std::string heads_;
  const std::string events_;
  const std::string snapshots_;
  const std::string first_head_ =
      "INSERT INTO " + heads_ + " VALUES ($1, $2) ON CONFLICT DO NOTHING";
  const std::string move_head_ =
      "UPDATE " + heads_ + " SET sequence = $2 WHERE key = $1 AND sequence = $3";
  const std::string add_event_ = "INSERT INTO " + events_ + " VALUES ($1, $2, $3, $4, $5)";
};

}  // namespace holdfast::detail
