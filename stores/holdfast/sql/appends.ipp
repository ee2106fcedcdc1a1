// Appends, many to one commit.
#pragma once

#include <holdfast/sql/timers.ipp>

#include <algorithm>

namespace holdfast {
namespace detail {

/// False, with nothing changed, if it conflicts.
bool claim_head(sql_connection& db, const sql_schema& schema, const sql_append& given) {
  const auto move_head = [&](std::uint64_t to) {
    if (given.after == 0) {
      return db.execute("INSERT INTO " + schema.heads +
                            " AS head VALUES ($1, $2) ON CONFLICT (key)"
                            " DO UPDATE SET sequence = $2 WHERE head.sequence = 0",
                        {sql_text{given.key}, to}) != 0;
    }
    return db.execute(
               "UPDATE " + schema.heads + " SET sequence = $2 WHERE key = $1 AND sequence = $3",
               {sql_text{given.key}, to, given.after}) != 0;
  };
  if (const std::optional<stored_timer>& fired = given.timers.fired) {
    if (!move_head(given.after)) return false;
    const std::vector<stored_timer> found = find_timers(db, schema, given.key, fired->name);
    if (found.empty() || found.front().due != fired->due) return false;
  }
  return move_head(given.after + given.events.size());
}

/// One commit, which leaves out those that conflict. Positions are taken once the heads are
/// locked, and so follow each key's order.
void store_appends(sql_connection& db, const sql_schema& schema, std::span<sql_append> group) {
  schema.begin(db);
  std::size_t count = 0;
  for (sql_append& each : group) {
    each.is_stored = claim_head(db, schema, each);
    if (!each.is_stored) continue;
    write_timers(db, schema, each.key, each.timers);
    count += each.events.size();
  }
  std::vector<std::uint64_t> positions;
  if (count != 0) positions = db.take_positions(schema.positions, count);
  const std::string add_event = "INSERT INTO " + schema.events +
                                " (key, sequence, data, checksum, tags, position, time)"
                                " VALUES ($1, $2, $3, $4, $5, $6, $7)";
  std::size_t used = 0;
  for (const sql_append& each : group) {
    if (!each.is_stored) continue;
    for (const journal_record& event : each.events) {
      const std::uint64_t position = positions.at(used++);
      db.insert(add_event, {sql_text{each.key}, event.sequence, sql_blob{event.data},
                            std::uint64_t{event.checksum}, sql_text{column_of(event.tags)},
                            position, column_of(each.time)});
      schema.index_tags(db, position, event.tags);
    }
  }
  db.execute("COMMIT");
}

void sql_session::append(sql_append given) {
  const std::lock_guard lock(appends_mutex_);
  if (appends_.empty()) queue([this](std::size_t ticket) { commit_appends(ticket); });
  given.arrival = appends_.size();
  appends_.push_back(std::move(given));
}

void sql_session::commit_appends(std::size_t ticket) {
  std::unique_lock lock(appends_mutex_);
  std::vector<sql_append> all = std::exchange(appends_, {});
  lock.unlock();
  // Every process takes its row locks in one order, so no two groups deadlock.
  std::ranges::sort(
      all, {}, [](const sql_append& each) { return std::tie(each.key, each.after, each.arrival); });
  // A backlog of large events must not become one transaction, which others would wait out.
  for (auto next = all.begin(); next != all.end();) {
    const auto first = next;
    for (std::size_t bytes = 0; next != all.end() && bytes < page_bytes().size; ++next) {
      bytes += size_of(next->events);
    }
    const std::span group(first, next);
    const result<void> committed =
        on_connection(ticket, [&](sql_connection& db) { store_appends(db, schema_, group); });
    for (const sql_append& each : group) {
      each.done(committed && !each.is_stored ? fail(conflict_after(each.after)) : committed);
    }
  }
}

}  // namespace detail

task<void> sql_journal::append(std::string_view key, std::uint64_t after,
                               std::vector<journal_record> events, timer_writes timers) {
  require_commit(key, after, events, timers);
  const context& ctx = co_await current_context();
  awaited_reply<void> done;
  session_->get().append({std::string(key), after, std::move(events), std::move(timers),
                          detail::calendar_now(ctx.env()), done.sender()});
  co_await detail::sql_session::await(done);
}

}  // namespace holdfast
