// The statements that read events by position, and keep projections.
#pragma once

#include <holdfast/sql/session.hpp>

#include <algorithm>

namespace holdfast {
namespace detail {

std::string feed_query(const sql_schema& schema, bool is_by_tag) {
  const std::string source = is_by_tag ? schema.tags + " p CROSS JOIN " + schema.events +
                                             " e WHERE e.position = p.position AND tag = $4 AND "
                                       : schema.events + " p WHERE ";
  return "SELECT p.position AS sequence, data, checksum, tags, key, sequence AS number, time "
         "FROM " +
         source + "p.position > $1 AND p.position <= $2 ORDER BY p.position LIMIT $3";
}

std::vector<projection_mark> projection_marks(sql_connection& db, const sql_schema& schema) {
  std::vector<projection_mark> all;
  db.execute("SELECT name, tag, position FROM " + schema.projections + " ORDER BY name", {},
             [&](auto row) {
               all.push_back({std::string(row[0]), std::string(row[1]), sequence_of(row[2])});
             });
  return all;
}

}  // namespace detail

// A reader stays at or below a committed position: a crash may hand out higher ones again.
task<feed_page> sql_journal::read_feed(std::string_view tag, std::uint64_t after,
                                       std::size_t limit) {
  limit = std::min<std::uint64_t>(limit, detail::rows_at_once);
  return call([this, tag = std::string(tag), after, limit](sql_connection& db) {
    const std::string newest = "SELECT max(position) FROM " + schema_->events;
    feed_page page{.up_to = after, .newest = db.number(newest).value_or(0)};
    if (page.newest <= after || limit == 0) return page;
    const std::uint64_t end = std::min(page.newest, db.settled_position(schema_->positions));
    std::size_t rows = 0;
    std::size_t bytes = 0;
    const auto take = [&](auto row) {
      ++rows;
      bytes += row[1].size() + row[3].size();
      const std::array columns{row[5], row[1], row[2], row[3]};
      journal_record record = detail::record_of(columns);
      page.up_to = detail::sequence_of(row[0]);
      if (!tag.empty() && std::ranges::find(record.tags, tag) == record.tags.end()) return;
      page.events.push_back({std::string(row[4]), record.sequence, page.up_to,
                             detail::time_of(row[6]), std::move(record)});
    };
    if (tag.empty()) {
      db.select_feed(detail::feed_query(*schema_, false), {after, end, limit}, page_bytes().size,
                     take);
    } else {
      db.select_feed(detail::feed_query(*schema_, true),
                     {after, end, limit, sql_text{detail::indexed(tag)}}, page_bytes().size, take);
    }
    page.is_full = rows == limit || bytes >= page_bytes().size;
    if (!page.is_full) page.up_to = std::max(after, end);
    return page;
  });
}

task<journal_record> sql_journal::open_projection(std::string_view name, std::string_view tag) {
  require_projection_name(name);
  return call([this, name = std::string(name), tag = std::string(tag)](sql_connection& db) {
    for (;;) {
      std::optional<journal_record> saved;
      db.select_records("SELECT position AS sequence, data, checksum, tag AS tags FROM " +
                            schema_->projections + " WHERE name = $1",
                        {sql_text{name}}, max_snapshot_size,
                        [&](auto row) { saved = detail::record_of(row); });
      if (saved) {
        const std::string registered = detail::column_of(std::exchange(saved->tags, {}));
        if (registered != tag) throw registered_for_another_tag(name, registered);
        return std::move(*saved);
      }
      schema_->begin_with_projections_fixed(db);
      db.execute("INSERT INTO " + schema_->projections +
                     " VALUES ($1, $2, 0, 0, $3) ON CONFLICT DO NOTHING",
                 {sql_text{name}, sql_text{tag}, sql_blob{}});
      db.execute("COMMIT");
    }
  });
}

task<void> sql_journal::save_projection(std::string_view name, std::uint64_t from,
                                        journal_record saved) {
  require_snapshot(name, saved);
  auto save = [this, name = std::string(name), from, saved = std::move(saved)](sql_connection& db) {
    schema_->begin(db);
    const std::size_t changed = db.execute(
        "UPDATE " + schema_->projections +
            " SET position = $3, checksum = $4, data = $5 WHERE name = $1 AND position = $2",
        {sql_text{name}, from, saved.sequence, std::uint64_t{saved.checksum},
         sql_blob{saved.data}});
    db.execute("COMMIT");
    return changed != 0;
  };
  const bool is_saved = co_await call(std::move(save));
  if (!is_saved) throw projection_moved(name);
}

task<void> sql_journal::drop_projection(std::string_view name) {
  return call([this, name = std::string(name)](sql_connection& db) {
    schema_->begin(db);
    db.delete_records(" FROM " + schema_->projections + " WHERE name = $1", {sql_text{name}});
    db.execute("COMMIT");
  });
}

task<std::vector<projection_mark>> sql_journal::projections() {
  return call([this](sql_connection& db) { return detail::projection_marks(db, *schema_); });
}

}  // namespace holdfast
