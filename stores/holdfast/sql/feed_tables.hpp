// The statements that read events by position, and keep projections. Each call blocks.
#pragma once

#include <holdfast/journal.hpp>
#include <holdfast/sql/schema.hpp>

namespace holdfast::detail {

class feed_tables {
 public:
  explicit feed_tables(const sql_schema& schema) : schema_(schema) {}

  // A reader stays at or below a committed position: a crash may hand out higher ones again.
  feed_page read(sql_connection& db, std::string_view tag, std::uint64_t after,
                 std::uint64_t limit) const {
    feed_page page{.up_to = after, .newest = db.number(newest_).value_or(0)};
    if (page.newest <= after || limit == 0) return page;
    const std::uint64_t end = std::min(page.newest, db.settled_position(schema_.positions));
    limit = std::min(limit, rows_at_once);
    std::size_t rows = 0;
    std::size_t bytes = 0;
    const auto take = [&](auto row) {
      ++rows;
      bytes += row[1].size() + row[3].size();
      const std::array columns{row[5], row[1], row[2], row[3]};
      journal_record record = record_of(columns);
      page.up_to = sequence_of(row[0]);
      if (!tag.empty() && std::ranges::find(record.tags, tag) == record.tags.end()) return;
      page.events.push_back(
          {std::string(row[4]), record.sequence, page.up_to, time_of(row[6]), std::move(record)});
    };
    if (tag.empty()) {
      db.select_feed(all_, {after, end, limit}, page_bytes().size, take);
    } else {
      db.select_feed(tagged_, {after, end, limit, sql_text{indexed(tag)}}, page_bytes().size, take);
    }
    page.is_full = rows == limit || bytes >= page_bytes().size;
    if (!page.is_full) page.up_to = std::max(after, end);
    return page;
  }

  journal_record open(sql_connection& db, std::string_view name, std::string_view tag) const {
    for (;;) {
      std::optional<journal_record> saved;
      db.select_records("SELECT position AS sequence, data, checksum, tag AS tags FROM " +
                            schema_.projections + " WHERE name = $1",
                        {sql_text{name}}, max_snapshot_size,
                        [&](auto row) { saved = record_of(row); });
      if (saved) {
        const std::string registered = column_of(std::exchange(saved->tags, {}));
        if (registered != tag) throw registered_for_another_tag(name, registered);
        return std::move(*saved);
      }
      begin_with_projections_fixed(db);
      db.execute("INSERT INTO " + schema_.projections +
                     " VALUES ($1, $2, 0, 0, $3) ON CONFLICT DO NOTHING",
                 {sql_text{name}, sql_text{tag}, sql_blob{}});
      db.execute("COMMIT");
    }
  }

  /// False, with nothing changed, if it is not at `from`.
  bool save(sql_connection& db, std::string_view name, std::uint64_t from,
            const journal_record& saved) const {
    schema_.begin(db);
    const std::size_t changed = db.execute(
        "UPDATE " + schema_.projections +
            " SET position = $3, checksum = $4, data = $5 WHERE name = $1 AND position = $2",
        {sql_text{name}, from, saved.sequence, std::uint64_t{saved.checksum},
         sql_blob{saved.data}});
    db.execute("COMMIT");
    return changed != 0;
  }

  void drop(sql_connection& db, std::string_view name) const {
    schema_.begin(db);
    db.delete_records(" FROM " + schema_.projections + " WHERE name = $1", {sql_text{name}});
    db.execute("COMMIT");
  }

  std::vector<projection_mark> marks(sql_connection& db) const {
    std::vector<projection_mark> all;
    db.execute("SELECT name, tag, position FROM " + schema_.projections + " ORDER BY name", {},
               [&](auto row) {
                 all.push_back({std::string(row[0]), std::string(row[1]), sequence_of(row[2])});
               });
    return all;
  }

  /// Begins a transaction during which nobody else registers a projection.
  void begin_with_projections_fixed(sql_connection& db) const {
    schema_.begin(db);
    db.execute("UPDATE " + schema_.versions + " SET version = version");
  }

 private:
  const sql_schema& schema_;
  const std::string newest_ = "SELECT max(position) FROM " + schema_.events;
  const std::string columns_ =
      "SELECT p.position AS sequence, data, checksum, tags, key, sequence AS number, time FROM ";
  const std::string range_ = "p.position > $1 AND p.position <= $2 ORDER BY p.position LIMIT $3";
  const std::string all_ = columns_ + schema_.events + " p WHERE " + range_;
  const std::string tagged_ = columns_ + schema_.tags + " p CROSS JOIN " + schema_.events +
                              " e WHERE e.position = p.position AND tag = $4 AND " + range_;
};

}  // namespace holdfast::detail
