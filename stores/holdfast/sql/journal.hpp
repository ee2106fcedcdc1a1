// A journal on a SQL database. Its calls run in order on one thread of its own, and the appends
// that wait there together share one commit. MemoryJournal has the same members.
#pragma once

#include <holdfast/per_process.hpp>
#include <holdfast/sql/key_tables.hpp>
#include <holdfast/sql/session.hpp>

namespace holdfast {

/// It connects on first use, and again after a failure. Its destructor waits for the calls that
/// are queued: a write that was stopped still takes its turn, and a read is skipped. The child of a
/// fork gets a thread and a connection of its own, and none of the parent's calls.
class sql_journal : detail::pinned {
 public:
  task<void> append(std::string_view key, std::uint64_t after, std::vector<journal_record> events) {
    return append(key, after, std::move(events), {});
  }

  task<void> append(std::string_view key, std::uint64_t after, std::vector<journal_record> events,
                    timer_writes timers) {
    require_commit(key, after, events, timers);
    const context& ctx = co_await current_context();
    awaited_reply<void> done;
    enqueue({{std::string(key), after, std::move(events), std::move(timers),
              detail::calendar_now(ctx.env())},
             done.sender()});
    co_await detail::sql_session::await(done);
  }

  task<std::vector<journal_record>> read(std::string_view key, std::uint64_t after,
                                         std::size_t limit) {
    return call(keys_, &detail::key_tables::read, key, after, limit);
  }

  task<std::vector<journal_record>> read(std::string_view key, std::uint64_t after,
                                         std::size_t limit, page_bytes most) {
    return call(keys_, &detail::key_tables::read_page, key, after, limit, most);
  }

  task<std::uint64_t> last_sequence(std::string_view key) {
    return call(keys_, &detail::key_tables::last_sequence, key);
  }

  task<void> save_snapshot(std::string_view key, journal_record snapshot) {
    require_snapshot(key, snapshot);
    const std::uint64_t number = snapshot.sequence;
    const bool is_saved =
        co_await call(keys_, &detail::key_tables::save_snapshot, key, std::move(snapshot));
    if (!is_saved) throw snapshot_without_event(number);
  }

  task<std::optional<journal_record>> load_snapshot(std::string_view key, std::uint64_t up_to) {
    return call(keys_, &detail::key_tables::load_snapshot, key, up_to);
  }

  task<void> trim(std::string_view key, std::uint64_t up_to) {
    return call(keys_, &detail::key_tables::trim, key, up_to);
  }

  task<std::vector<std::string>> keys(std::string_view after, std::size_t limit) {
    return call(keys_, &detail::key_tables::keys, after, limit);
  }

  task<void> erase(std::string_view key) { return call(keys_, &detail::key_tables::erase, key); }

  task<std::vector<stored_timer>> timers(std::string_view key, std::string_view name = {}) {
    return call(timers_, &detail::timer_table::find, key, name);
  }

  task<timer_claim> claim_timers(std::string_view family, calendar_time now, calendar_time until,
                                 std::size_t limit) {
    return call(timers_, &detail::timer_table::claim, family, now, until, limit);
  }

  task<void> adopt_timers(std::string_view family) {
    return call(timers_, &detail::timer_table::adopt, family);
  }

  task<feed_page> read_feed(std::string_view tag, std::uint64_t after, std::size_t limit) {
    return call(feed_, &detail::feed_tables::read, tag, after, limit);
  }

  task<journal_record> open_projection(std::string_view name, std::string_view tag) {
    require_projection_name(name);
    return call(feed_, &detail::feed_tables::open, name, tag);
  }

  task<void> save_projection(std::string_view name, std::uint64_t from, journal_record saved) {
    require_snapshot(name, saved);
    const bool is_saved =
        co_await call(feed_, &detail::feed_tables::save, name, from, std::move(saved));
    if (!is_saved) throw projection_moved(name);
  }

  task<void> drop_projection(std::string_view name) {
    return call(feed_, &detail::feed_tables::drop, name);
  }

  task<std::vector<projection_mark>> projections() {
    return call(feed_, &detail::feed_tables::marks);
  }

 protected:
  using connector = detail::sql_session::connector;

  sql_journal(const sql_dialect& dialect, const std::string& table_prefix, connector connect)
      : schema_(dialect, table_prefix), connect_(std::move(connect)) {}

  ~sql_journal() = default;

 private:
  struct waiting_append : detail::sql_append {
    reply<void> done;
    std::size_t arrival = 0;
  };

  struct worker {
    worker(const detail::sql_schema& schema, const connector& connect) : session(schema, connect) {}

    std::mutex mutex;
    std::vector<waiting_append> appends;  // Unless it is empty, a commit is queued.
    detail::sql_session session;          // Last, since its destructor waits for the work.
  };

  template <class Arg>
  using kept = std::conditional_t<std::same_as<std::decay_t<Arg>, std::string_view>, std::string,
                                  std::decay_t<Arg>>;

  template <class T, class Tables, class... Params, class... Args>
  task<T> call(const Tables& tables, T (Tables::*statement)(sql_connection&, Params...) const,
               Args&&... args) {
    return worker_.get().session.call<T>(
        [&tables, statement, ... args = kept<Args>(std::forward<Args>(args))](sql_connection& db) {
          return (tables.*statement)(db, args...);
        });
  }

  void enqueue(waiting_append given) {
    worker& own = worker_.get();
    const std::lock_guard lock(own.mutex);
    if (own.appends.empty()) {
      own.session.queue([this, &own](std::size_t ticket) { commit_appends(own, ticket); });
    }
    given.arrival = own.appends.size();
    own.appends.push_back(std::move(given));
  }

  void commit_appends(worker& own, std::size_t ticket) {
    std::unique_lock lock(own.mutex);
    std::vector<waiting_append> group = std::exchange(own.appends, {});
    lock.unlock();
    // Every process takes its row locks in one order, so no two groups deadlock.
    std::ranges::sort(group, {}, [](const waiting_append& each) {
      return std::tie(each.key, each.after, each.arrival);
    });
    // A backlog of large events must not become one transaction, which others would wait out.
    for (auto next = group.begin(); next != group.end();) {
      const auto first = next;
      for (std::size_t bytes = 0; next != group.end() && bytes < page_bytes().size; ++next) {
        bytes += detail::size_of(next->events);
      }
      commit(own.session, ticket, {first, next});
    }
  }

  void commit(detail::sql_session& session, std::size_t ticket, std::span<waiting_append> group) {
    const result<void> committed =
        session.on_connection(ticket, [&](sql_connection& db) { keys_.append(db, group); });
    for (const waiting_append& each : group) {
      each.done(committed && !each.is_stored ? fail(conflict_after(each.after)) : committed);
    }
  }

  const detail::sql_schema schema_;
  const detail::feed_tables feed_{schema_};
  const detail::timer_table timers_{schema_};
  const detail::key_tables keys_{schema_, feed_, timers_};
  const connector connect_;
  per_process<worker> worker_{[this] { return worker(schema_, connect_); }};  // Last.
};

}  // namespace holdfast
