// The statements on durable timers. Each call blocks.
//
// A key's timers are set and removed only under the lock on its head. A claim takes no such lock,
// and changes only `claimable`. Both lock rows in the order of key and name, so none deadlock.
// `adopt` keeps no order, so the database may fail it, and the family then asks again.
#pragma once

#include <holdfast/journal.hpp>
#include <holdfast/sql/schema.hpp>

namespace holdfast::detail {

class timer_table {
 public:
  explicit timer_table(const sql_schema& schema) : schema_(schema) {}

  std::vector<stored_timer> find(sql_connection& db, std::string_view key,
                                 std::string_view name) const {
    std::vector<stored_timer> found;
    db.execute("SELECT name, due, data FROM " + schema_.timers + " WHERE key = $1 AND name " +
                   (name.empty() ? ">" : "=") + " $2 ORDER BY name",
               {sql_text{key}, sql_text{name}}, [&](auto row) {
                 found.push_back({std::string(row[0]), time_of(row[1]), std::string(row[2])});
               });
    return found;
  }

  bool has(sql_connection& db, std::string_view key, const stored_timer& timer) const {
    const std::vector<stored_timer> found = find(db, key, timer.name);
    return !found.empty() && found.front().due == timer.due;
  }

  /// In a transaction.
  void write(sql_connection& db, std::string_view key, const timer_writes& writes) const {
    for (const auto& [name, timer] : writes.by_name) {
      if (timer) {
        db.execute(set_, {sql_text{key}, sql_text{name}, sql_text{writes.family},
                          column_of(timer->due), sql_blob{timer->data}});
      } else {
        db.execute(remove_, {sql_text{key}, sql_text{name}});
      }
    }
  }

  /// In a transaction.
  void erase(sql_connection& db, std::string_view key) const {
    for (const stored_timer& each : find(db, key, "")) {
      db.execute(remove_, {sql_text{key}, sql_text{each.name}});
    }
  }

  /// With nothing due it reads one entry of an index, and writes nothing.
  timer_claim claim(sql_connection& db, std::string_view family, calendar_time now,
                    calendar_time until, std::uint64_t limit) const {
    timer_claim made{.next = next(db, family)};
    if (made.next > now) return made;
    std::set<timer_address> due;
    db.execute("SELECT key, name FROM " + schema_.timers +
                   " WHERE family = $1 AND claimable <= $2 ORDER BY claimable LIMIT $3",
               {sql_text{family}, column_of(now), std::min(limit, rows_at_once)},
               [&](auto row) { due.insert({std::string(row[0]), std::string(row[1])}); });
    schema_.begin(db);
    for (const timer_address& each : due) {
      const std::size_t won = db.execute(
          take_, {sql_text{each.key}, sql_text{each.name}, column_of(now), column_of(until)});
      if (won != 0) made.timers.push_back(each);
    }
    made.next = next(db, family);
    db.execute("COMMIT");
    return made;
  }

  void adopt(sql_connection& db, std::string_view family) const {
    const std::string last_key = std::string(family).append(max_journal_key_size, '\xff');
    schema_.begin(db);
    db.execute(
        "UPDATE " + schema_.timers + " SET family = $1 WHERE family = $2 AND key > $1 AND key < $3",
        {sql_text{family}, sql_text{}, sql_text{last_key}});
    db.execute("COMMIT");
  }

 private:
  calendar_time next(sql_connection& db, std::string_view family) const {
    calendar_time found = calendar_time::max();
    db.execute(
        "SELECT claimable FROM " + schema_.timers + " WHERE family = $1 ORDER BY claimable LIMIT 1",
        {sql_text{family}}, [&](auto row) { found = time_of(row[0]); });
    return found;
  }

  const sql_schema& schema_;
  const std::string set_ =
      "INSERT INTO " + schema_.timers +
      " VALUES ($1, $2, $3, $4, $4, $5) ON CONFLICT (key, name) DO UPDATE SET family ="
      " excluded.family, due = excluded.due, claimable = excluded.due, data = excluded.data";
  const std::string remove_ = "DELETE FROM " + schema_.timers + " WHERE key = $1 AND name = $2";
  const std::string take_ = "UPDATE " + schema_.timers +
                            " SET claimable = $4 WHERE key = $1 AND name = $2 AND claimable <= $3";
};

}  // namespace holdfast::detail
