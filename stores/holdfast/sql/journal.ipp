// The statements on a key's head, events and snapshots.
#pragma once

#include <holdfast/sql/feed.ipp>
#include <holdfast/sql/timers.ipp>

namespace holdfast {
namespace detail {

std::vector<journal_record> read_page(sql_connection& db, const sql_schema& schema,
                                      std::string_view key, std::uint64_t after,
                                      std::uint64_t limit, page_bytes most) {
  std::vector<journal_record> page;
  db.select_records("SELECT sequence, data, checksum, tags FROM " + schema.events +
                        " WHERE key = $1 AND sequence > $2 ORDER BY sequence LIMIT $3",
                    {sql_text{key}, after, std::min(limit, rows_at_once)}, most.size,
                    [&](auto row) { page.push_back(record_of(row)); });
  return page;
}

/// Removes the next events, short of any that a reader awaits, and moves `after` past them. True
/// if there may be more.
bool remove_some(sql_connection& db, const sql_schema& schema, std::string_view key,
                 std::uint64_t& after, std::uint64_t up_to,
                 const std::vector<projection_mark>& readers) {
  const std::string range =
      " FROM " + schema.events + " WHERE key = $1 AND sequence > $2 AND sequence <= $3";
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
  const std::string remove_tag = "DELETE FROM " + schema.tags + " WHERE tag = $1 AND position = $2";
  for (const auto& [position, tags] : going) {
    for (const std::string_view tag : indexed(tags)) {
      db.execute(remove_tag, {sql_text{tag}, position});
    }
  }
  if (!going.empty()) db.delete_records(range, {sql_text{key}, after, last});
  after = last;
  return going.size() == rows_at_once;
}

}  // namespace detail

sql_journal::sql_journal(const sql_dialect& dialect, const std::string& table_prefix,
                         connector connect)
    : schema_(std::make_unique<detail::sql_schema>(dialect, table_prefix)),
      session_(
          std::make_unique<per_process<detail::sql_session>>([this, connect = std::move(connect)] {
            return detail::sql_session(*schema_, connect);
          })) {}

sql_journal::~sql_journal() = default;

task<std::vector<journal_record>> sql_journal::read(std::string_view key, std::uint64_t after,
                                                    std::size_t limit, page_bytes most) {
  return call([this, key = std::string(key), after, limit, most](sql_connection& db) {
    return detail::read_page(db, *schema_, key, after, limit, most);
  });
}

task<std::vector<journal_record>> sql_journal::read(std::string_view key, std::uint64_t after,
                                                    std::size_t limit) {
  return call([this, key = std::string(key), after, limit](sql_connection& db) {
    std::vector<journal_record> all;
    std::uint64_t last = after;
    for (bool has_more = true; has_more && all.size() < limit;) {
      std::vector<journal_record> page =
          detail::read_page(db, *schema_, key, last, limit - all.size(), page_bytes());
      std::size_t bytes = detail::size_of(page);
      for (const journal_record& event : page) bytes += event.tags.size();  // Their line feeds.
      const bool is_full = page.size() == detail::rows_at_once || bytes >= page_bytes().size;
      has_more = is_full && page.back().sequence > last;  // Damaged numbers may go back.
      if (has_more) last = page.back().sequence;
      std::ranges::move(page, std::back_inserter(all));
    }
    return all;
  });
}

task<std::uint64_t> sql_journal::last_sequence(std::string_view key) {
  return call([this, key = std::string(key)](sql_connection& db) {
    std::uint64_t last = 0;
    db.execute("SELECT sequence FROM " + schema_->heads + " WHERE key = $1", {sql_text{key}},
               [&](auto row) { last = detail::sequence_of(row[0]); });
    return last;
  });
}

task<std::vector<std::string>> sql_journal::keys(std::string_view after, std::size_t limit) {
  return call([this, after = std::string(after), limit](sql_connection& db) {
    std::vector<std::string> all;
    for (std::size_t wanted = 0; all.size() == wanted && wanted < limit;) {
      const std::string last(all.empty() ? after : all.back());
      const std::uint64_t more = std::min<std::uint64_t>(limit - wanted, detail::rows_at_once);
      wanted += more;
      db.execute("SELECT key FROM " + schema_->heads +
                     " WHERE key > $1 AND sequence <> 0 ORDER BY key LIMIT $2",
                 {sql_text{last}, more}, [&](auto row) { all.emplace_back(row[0]); });
    }
    return all;
  });
}

task<void> sql_journal::save_snapshot(std::string_view key, journal_record snapshot) {
  require_snapshot(key, snapshot);
  const std::uint64_t number = snapshot.sequence;
  // The lock on the head keeps `erase` out.
  auto save = [this, key = std::string(key), saved = std::move(snapshot)](sql_connection& db) {
    schema_->begin(db);
    const std::size_t heads = db.execute(
        "UPDATE " + schema_->heads + " SET sequence = sequence WHERE key = $1 AND sequence >= $2",
        {sql_text{key}, saved.sequence});
    if (heads == 0) {
      db.execute("COMMIT");
      return false;
    }
    db.execute(
        "INSERT INTO " + schema_->snapshots +
            " VALUES ($1, $2, $3, $4) ON CONFLICT (key, sequence)"
            " DO UPDATE SET data = excluded.data, checksum = excluded.checksum",
        {sql_text{key}, saved.sequence, sql_blob{saved.data}, std::uint64_t{saved.checksum}});
    db.delete_records(" FROM " + schema_->snapshots +
                          " WHERE key = $1 AND sequence NOT IN (SELECT sequence FROM " +
                          schema_->snapshots + " WHERE key = $1 ORDER BY sequence DESC LIMIT $2)",
                      {sql_text{key}, std::uint64_t{snapshots_kept}});
    db.execute("COMMIT");
    return true;
  };
  const bool is_saved = co_await call(std::move(save));
  if (!is_saved) throw snapshot_without_event(number);
}

task<std::optional<journal_record>> sql_journal::load_snapshot(std::string_view key,
                                                               std::uint64_t up_to) {
  return call([this, key = std::string(key), up_to](sql_connection& db) {
    std::optional<journal_record> found;
    db.select_records("SELECT sequence, data, checksum, '' AS tags FROM " + schema_->snapshots +
                          " WHERE key = $1 AND sequence <= $2 ORDER BY sequence DESC LIMIT 1",
                      {sql_text{key}, up_to}, max_snapshot_size,
                      [&](auto row) { found = detail::record_of(row); });
    return found;
  });
}

// In many commits, since other trims wait for each.
task<void> sql_journal::trim(std::string_view key, std::uint64_t up_to) {
  return call([this, key = std::string(key), up_to](sql_connection& db) {
    const std::string newest_snapshot =
        "SELECT max(sequence) FROM " + schema_->snapshots + " WHERE key = $1";
    std::uint64_t after = 0;
    std::uint64_t end = up_to;
    for (bool has_more = true; has_more;) {
      schema_->begin_with_projections_fixed(db);
      end = std::min(end, db.number(newest_snapshot, {sql_text{key}}).value_or(0));
      has_more = detail::remove_some(db, *schema_, key, after, end,
                                     detail::projection_marks(db, *schema_));
      db.execute("COMMIT");
    }
  });
}

task<void> sql_journal::erase(std::string_view key) {
  return call([this, key = std::string(key)](sql_connection& db) {
    schema_->begin(db);
    db.execute("DELETE FROM " + schema_->heads + " WHERE key = $1", {sql_text{key}});
    timer_writes removals;
    for (const stored_timer& each : detail::find_timers(db, *schema_, key, ""))
      removals.by_name.emplace(each.name, std::nullopt);
    detail::write_timers(db, *schema_, key, removals);
    db.delete_records(" FROM " + schema_->snapshots + " WHERE key = $1", {sql_text{key}});
    for (std::uint64_t after = 0;
         detail::remove_some(db, *schema_, key, after, std::uint64_t(-1), {});) {
    }
    db.execute("COMMIT");
  });
}

}  // namespace holdfast
