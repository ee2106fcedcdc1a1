// The baseline for appends: the statements of schema 1, which keeps no positions and no index of
// tags. It has the same connections, thread and shared commits, and its keys are all new.
#pragma once

#include <holdfast/memory_journal.hpp>
#include <holdfast/sql/session.hpp>

class schema_1_journal : public holdfast::MemoryJournal {
 public:
  schema_1_journal(const holdfast::sql_dialect& dialect,
                   std::unique_ptr<holdfast::sql_connection> connection)
      : begin_(dialect.begin), db_(std::move(connection)) {
    const std::string text = std::string(dialect.text_type) + " NOT NULL";
    db_->execute(begin_);
    db_->execute("CREATE TABLE heads (key " + text + " PRIMARY KEY, sequence BIGINT NOT NULL)");
    db_->execute("CREATE TABLE events (key " + text + ", sequence BIGINT NOT NULL, data " +
                 dialect.blob_type + " NOT NULL, checksum BIGINT NOT NULL, tags " + text +
                 ", PRIMARY KEY (key, sequence))");
    db_->execute("CREATE TABLE schema (version BIGINT)");
    db_->execute("INSERT INTO schema VALUES (1)");
    db_->execute("COMMIT");
  }

  /// Adds so many events with one tag, in keys of four.
  void fill(std::uint64_t count) {
    db_->execute(begin_);
    for (std::uint64_t n = 0; n < count; ++n) {
      db_->insert(add_,
                  {holdfast::sql_text{"order/" + std::to_string(n / 4)}, (n % 4) + 1,
                   holdfast::sql_blob{std::string(100, 'x')}, n, holdfast::sql_text{"order"}});
    }
    db_->execute("COMMIT");
  }

  ~schema_1_journal() { thread_.join(); }

  holdfast::task<void> append(std::string_view key, std::uint64_t after,
                              std::vector<holdfast::journal_record> events) {
    holdfast::awaited_reply<void> done;
    {
      const std::lock_guard lock(mutex_);
      if (waiting_.empty()) holdfast::detail::post_to(thread_.get_executor(), [this] { commit(); });
      waiting_.push_back({std::string(key), after, std::move(events), done.sender()});
    }
    co_await holdfast::detail::sql_session::await(done);
  }

 private:
  struct waiting_append {
    std::string key;
    std::uint64_t after;
    std::vector<holdfast::journal_record> events;
    holdfast::reply<void> done;
  };

  void commit() {
    using holdfast::sql_blob, holdfast::sql_text;
    std::unique_lock lock(mutex_);
    std::vector<waiting_append> group = std::exchange(waiting_, {});
    lock.unlock();
    std::ranges::sort(group, {}, &waiting_append::key);
    db_->execute(begin_);
    for (const waiting_append& each : group) {
      const sql_text key{each.key};
      const std::uint64_t last = each.events.back().sequence;
      each.after == 0 ? db_->execute(first_head_, {key, last})
                      : db_->execute(move_head_, {key, last, each.after});
      for (const holdfast::journal_record& event : each.events) {
        db_->execute(add_,
                     {key, event.sequence, sql_blob{event.data}, std::uint64_t{event.checksum},
                      sql_text{holdfast::detail::column_of(event.tags)}});
      }
    }
    db_->execute("COMMIT");
    for (const waiting_append& each : group) each.done();
  }

  const std::string begin_;
  const std::string first_head_ = "INSERT INTO heads VALUES ($1, $2) ON CONFLICT DO NOTHING";
  const std::string move_head_ = "UPDATE heads SET sequence = $2 WHERE key = $1 AND sequence = $3";
  const std::string add_ = "INSERT INTO events VALUES ($1, $2, $3, $4, $5)";
  const std::unique_ptr<holdfast::sql_connection> db_;
  std::mutex mutex_;
  std::vector<waiting_append> waiting_;
  holdfast::asio::thread_pool thread_{1};
};
