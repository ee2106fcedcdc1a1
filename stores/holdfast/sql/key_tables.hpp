// The statements on a key's head, events and snapshots. Each call blocks.
#pragma once

#include <holdfast/sql/feed_tables.hpp>
#include <holdfast/sql/timer_table.hpp>

namespace holdfast::detail {

struct sql_append {
  std::string key;
  std::uint64_t after;
  std::vector<journal_record> events;
  timer_writes timers;
  calendar_time time;
  bool is_stored = false;
};

class key_tables {
 public:
  key_tables(const sql_schema& schema, const feed_tables& feed, const timer_table& timers)
      : schema_(schema), feed_(feed), timers_(timers) {}

  /// One commit, which leaves out those that conflict. Positions are taken once the heads are
  /// locked, and so follow each key's order.
  template <std::derived_from<sql_append> Append>
  void append(sql_connection& db, std::span<Append> group) const {
    schema_.begin(db);
    std::size_t count = 0;
    for (sql_append& each : group) {
      each.is_stored = claim(db, each);
      if (!each.is_stored) continue;
      timers_.write(db, each.key, each.timers);
      count += each.events.size();
    }
    std::vector<std::uint64_t> positions;
    if (count != 0) positions = db.take_positions(schema_.positions, count);
    std::size_t used = 0;
    for (const sql_append& each : group) {
      if (!each.is_stored) continue;
      for (const journal_record& event : each.events) add(db, each, event, positions.at(used++));
    }
    db.execute("COMMIT");
  }

  std::vector<journal_record> read_page(sql_connection& db, std::string_view key,
                                        std::uint64_t after, std::uint64_t limit,
                                        page_bytes most) const {
    std::vector<journal_record> page;
    db.select_records("SELECT sequence, data, checksum, tags FROM " + schema_.events +
                          " WHERE key = $1 AND sequence > $2 ORDER BY sequence LIMIT $3",
                      {sql_text{key}, after, std::min(limit, rows_at_once)}, most.size,
                      [&](auto row) { page.push_back(record_of(row)); });
    return page;
  }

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
    db.execute("SELECT sequence FROM " + schema_.heads + " WHERE key = $1", {sql_text{key}},
               [&](auto row) { last = sequence_of(row[0]); });
    return last;
  }

  std::vector<std::string> keys(sql_connection& db, std::string_view after,
                                std::uint64_t limit) const {
    std::vector<std::string> all;
    for (std::size_t wanted = 0; all.size() == wanted && wanted < limit;) {
      const std::string last(all.empty() ? after : all.back());
      const std::uint64_t more = std::min(limit - wanted, rows_at_once);
      wanted += more;
      db.execute("SELECT key FROM " + schema_.heads +
                     " WHERE key > $1 AND sequence <> 0 ORDER BY key LIMIT $2",
                 {sql_text{last}, more}, [&](auto row) { all.emplace_back(row[0]); });
    }
    return all;
  }

  /// False, with nothing changed, if the key has no such event. The head's lock keeps `erase` out.
  bool save_snapshot(sql_connection& db, std::string_view key, const journal_record& saved) const {
    schema_.begin(db);
    const std::size_t heads = db.execute(
        "UPDATE " + schema_.heads + " SET sequence = sequence WHERE key = $1 AND sequence >= $2",
        {sql_text{key}, saved.sequence});
    if (heads == 0) {
      db.execute("COMMIT");
      return false;
    }
    db.execute(
        "INSERT INTO " + schema_.snapshots +
            " VALUES ($1, $2, $3, $4) ON CONFLICT (key, sequence)"
            " DO UPDATE SET data = excluded.data, checksum = excluded.checksum",
        {sql_text{key}, saved.sequence, sql_blob{saved.data}, std::uint64_t{saved.checksum}});
    db.delete_records(" FROM " + schema_.snapshots +
                          " WHERE key = $1 AND sequence NOT IN (SELECT sequence FROM " +
                          schema_.snapshots + " WHERE key = $1 ORDER BY sequence DESC LIMIT $2)",
                      {sql_text{key}, std::uint64_t{snapshots_kept}});
    db.execute("COMMIT");
    return true;
  }

  std::optional<journal_record> load_snapshot(sql_connection& db, std::string_view key,
                                              std::uint64_t up_to) const {
    std::optional<journal_record> found;
    db.select_records("SELECT sequence, data, checksum, '' AS tags FROM " + schema_.snapshots +
                          " WHERE key = $1 AND sequence <= $2 ORDER BY sequence DESC LIMIT 1",
                      {sql_text{key}, up_to}, max_snapshot_size,
                      [&](auto row) { found = record_of(row); });
    return found;
  }

  /// In many commits, since other trims wait for each.
  void trim(sql_connection& db, std::string_view key, std::uint64_t up_to) const {
    const std::string newest_snapshot =
        "SELECT max(sequence) FROM " + schema_.snapshots + " WHERE key = $1";
    std::uint64_t after = 0;
    for (bool has_more = true; has_more;) {
      feed_.begin_with_projections_fixed(db);
      up_to = std::min(up_to, db.number(newest_snapshot, {sql_text{key}}).value_or(0));
      has_more = remove_some(db, key, after, up_to, feed_.marks(db));
      db.execute("COMMIT");
    }
  }

  void erase(sql_connection& db, std::string_view key) const {
    schema_.begin(db);
    db.execute("DELETE FROM " + schema_.heads + " WHERE key = $1", {sql_text{key}});
    timers_.erase(db, key);
    db.delete_records(" FROM " + schema_.snapshots + " WHERE key = $1", {sql_text{key}});
    for (std::uint64_t after = 0; remove_some(db, key, after, std::uint64_t(-1), {});) {
    }
    db.execute("COMMIT");
  }

 private:
  /// False, with nothing changed, if it conflicts.
  bool claim(sql_connection& db, const sql_append& given) const {
    const auto move_head = [&](std::uint64_t to) {
      return (given.after == 0
                  ? db.execute(first_head_, {sql_text{given.key}, to})
                  : db.execute(move_head_, {sql_text{given.key}, to, given.after})) != 0;
    };
    const std::optional<stored_timer>& fired = given.timers.fired;
    if (fired && !(move_head(given.after) && timers_.has(db, given.key, *fired))) return false;
    return move_head(given.after + given.events.size());
  }

  void add(sql_connection& db, const sql_append& given, const journal_record& event,
           std::uint64_t position) const {
    db.insert(add_event_, {sql_text{given.key}, event.sequence, sql_blob{event.data},
                           std::uint64_t{event.checksum}, sql_text{column_of(event.tags)}, position,
                           column_of(given.time)});
    schema_.index_tags(db, position, event.tags);
  }

  /// Removes the next events, short of any that a reader awaits, and moves `after` past them. True
  /// if there may be more.
  bool remove_some(sql_connection& db, std::string_view key, std::uint64_t& after,
                   std::uint64_t up_to, const std::vector<projection_mark>& readers) const {
    const std::string range =
        " FROM " + schema_.events + " WHERE key = $1 AND sequence > $2 AND sequence <= $3";
    std::vector<std::pair<std::uint64_t, std::vector<std::string>>> going;
    std::uint64_t last = after;
    bool is_awaited = false;
    db.execute("SELECT sequence, position, tags" + range + " ORDER BY sequence LIMIT $4",
               {sql_text{key}, after, up_to, rows_at_once}, [&](auto row) {
                 const std::uint64_t position = sequence_of(row[1]);
                 std::vector<std::string> tags = tags_of(row[2]);
                 for (const auto& each : readers) is_awaited |= each.awaits(position, tags);
                 if (is_awaited) return;
                 last = sequence_of(row[0]);
                 going.emplace_back(position, std::move(tags));
               });
    for (const auto& [position, tags] : going) {
      for (const std::string_view tag : indexed(tags)) {
        db.execute(remove_tag_, {sql_text{tag}, position});
      }
    }
    if (!going.empty()) db.delete_records(range, {sql_text{key}, after, last});
    after = last;
    return going.size() == rows_at_once;
  }

  const sql_schema& schema_;
  const feed_tables& feed_;
  const timer_table& timers_;
  const std::string first_head_ = "INSERT INTO " + schema_.heads +
                                  " AS head VALUES ($1, $2) ON CONFLICT (key)"
                                  " DO UPDATE SET sequence = $2 WHERE head.sequence = 0";
  const std::string move_head_ =
      "UPDATE " + schema_.heads + " SET sequence = $2 WHERE key = $1 AND sequence = $3";
  const std::string add_event_ = "INSERT INTO " + schema_.events +
                                 " (key, sequence, data, checksum, tags, position, time)"
                                 " VALUES ($1, $2, $3, $4, $5, $6, $7)";
  const std::string remove_tag_ =
      "DELETE FROM " + schema_.tags + " WHERE tag = $1 AND position = $2";
};

}  // namespace holdfast::detail
