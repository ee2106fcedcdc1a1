// The statements on durable timers.
//
// A key's timers are set and removed only under the lock on its head. A claim takes no such lock,
// and changes only `claimable`. Both lock rows in the order of key and name, so none deadlock.
// `adopt_timers` keeps no order, so the database may fail it, and the family then asks again.
#pragma once

#include <holdfast/sql/session.hpp>

namespace holdfast {
namespace detail {

std::vector<stored_timer> find_timers(sql_connection& db, const sql_schema& schema,
                                      std::string_view key, std::string_view name) {
  std::vector<stored_timer> found;
  db.execute("SELECT name, due, data FROM " + schema.timers + " WHERE key = $1 AND name " +
                 (name.empty() ? ">" : "=") + " $2 ORDER BY name",
             {sql_text{key}, sql_text{name}}, [&](auto row) {
               found.push_back({std::string(row[0]), time_of(row[1]), std::string(row[2])});
             });
  return found;
}

/// In a transaction.
void write_timers(sql_connection& db, const sql_schema& schema, std::string_view key,
                  const timer_writes& writes) {
  for (const auto& [name, timer] : writes.by_name) {
    if (timer) {
      db.execute(
          "INSERT INTO " + schema.timers +
              " VALUES ($1, $2, $3, $4, $4, $5) ON CONFLICT (key, name) DO UPDATE SET family ="
              " excluded.family, due = excluded.due, claimable = excluded.due, data = "
              "excluded.data",
          {sql_text{key}, sql_text{name}, sql_text{writes.family}, column_of(timer->due),
           sql_blob{timer->data}});
    } else {
      db.execute("DELETE FROM " + schema.timers + " WHERE key = $1 AND name = $2",
                 {sql_text{key}, sql_text{name}});
    }
  }
}

calendar_time next_claimable(sql_connection& db, const sql_schema& schema,
                             std::string_view family) {
  calendar_time found = calendar_time::max();
  db.execute(
      "SELECT claimable FROM " + schema.timers + " WHERE family = $1 ORDER BY claimable LIMIT 1",
      {sql_text{family}}, [&](auto row) { found = time_of(row[0]); });
  return found;
}

}  // namespace detail

task<std::vector<stored_timer>> sql_journal::timers(std::string_view key, std::string_view name) {
  return call([this, key = std::string(key), name = std::string(name)](sql_connection& db) {
    return detail::find_timers(db, *schema_, key, name);
  });
}

// With nothing due it reads one entry of an index, and writes nothing.
task<timer_claim> sql_journal::claim_timers(std::string_view family, calendar_time now,
                                            calendar_time until, std::size_t limit) {
  return call([this, family = std::string(family), now, until, limit](sql_connection& db) {
    timer_claim made{.next = detail::next_claimable(db, *schema_, family)};
    if (made.next > now) return made;
    std::set<timer_address> due;
    db.execute("SELECT key, name FROM " + schema_->timers +
                   " WHERE family = $1 AND claimable <= $2 ORDER BY claimable LIMIT $3",
               {sql_text{family}, detail::column_of(now),
                std::min<std::uint64_t>(limit, detail::rows_at_once)},
               [&](auto row) { due.insert({std::string(row[0]), std::string(row[1])}); });
    schema_->begin(db);
    for (const timer_address& each : due) {
      const std::size_t won =
          db.execute("UPDATE " + schema_->timers +
                         " SET claimable = $4 WHERE key = $1 AND name = $2 AND claimable <= $3",
                     {sql_text{each.key}, sql_text{each.name}, detail::column_of(now),
                      detail::column_of(until)});
      if (won != 0) made.timers.push_back(each);
    }
    made.next = detail::next_claimable(db, *schema_, family);
    db.execute("COMMIT");
    return made;
  });
}

task<void> sql_journal::adopt_timers(std::string_view family) {
  return call([this, family = std::string(family)](sql_connection& db) {
    const std::string last_key = std::string(family).append(max_journal_key_size, '\xff');
    schema_->begin(db);
    db.execute("UPDATE " + schema_->timers +
                   " SET family = $1 WHERE family = $2 AND key > $1 AND key < $3",
               {sql_text{family}, sql_text{}, sql_text{last_key}});
    db.execute("COMMIT");
  });
}

}  // namespace holdfast
