// A journal on a SQL database. Its calls run in order on one thread of its own, and the appends
// that wait there together share one commit.
#pragma once

#include <holdfast/core/operation.hpp>
#include <holdfast/kit/virtual_time_hold.hpp>
#include <holdfast/runtime/loops.hpp>
#include <holdfast/sql/tables.hpp>
#include <holdfast/sync/reply.hpp>

#include <boost/asio/thread_pool.hpp>

namespace holdfast {

/// It connects on first use, and again after a failure. Its destructor waits for the calls that
/// are queued: a write that was stopped still takes its turn, and a read is skipped.
class sql_journal : detail::pinned {
 public:
  task<void> append(std::string_view key, std::uint64_t after, std::vector<journal_record> events) {
    require_events(key, after, events);
    awaited_reply<void> done;
    {
      const std::lock_guard lock(mutex_);
      if (appends_.empty()) queue([this](std::size_t ticket) { commit_appends(ticket); });
      appends_.push_back({std::string(key), after, std::move(events), done.sender()});
    }
    co_await await(done);
  }

  task<std::vector<journal_record>> read(std::string_view key, std::uint64_t after,
                                         std::size_t limit) {
    return call(&detail::sql_tables::read, key, after, limit);
  }

  task<std::vector<journal_record>> read(std::string_view key, std::uint64_t after,
                                         std::size_t limit, page_bytes most) {
    return call(&detail::sql_tables::read_page, key, after, limit, most);
  }

  task<std::uint64_t> last_sequence(std::string_view key) {
    return call(&detail::sql_tables::last_sequence, key);
  }

  task<void> save_snapshot(std::string_view key, journal_record snapshot) {
    require_snapshot(key, snapshot);
    return call(&detail::sql_tables::save_snapshot, key, std::move(snapshot));
  }

  task<std::optional<journal_record>> load_snapshot(std::string_view key, std::uint64_t up_to) {
    return call(&detail::sql_tables::load_snapshot, key, up_to);
  }

  task<void> trim(std::string_view key, std::uint64_t up_to) {
    return call(&detail::sql_tables::trim, key, up_to);
  }

 protected:
  using connector = std::function<std::unique_ptr<sql_connection>()>;

  sql_journal(const sql_dialect& dialect, const std::string& table_prefix, connector connect)
      : tables_(dialect, table_prefix), connect_(std::move(connect)) {}

  ~sql_journal() { thread_.join(); }

 private:
  struct waiting_append {
    std::string key;
    std::uint64_t after;
    std::vector<journal_record> events;
    reply<void> done;
    bool is_stored = false;
  };

  template <class T>
  static task<T> await(awaited_reply<T>& answer) {
    const context& ctx = co_await current_context();
    const virtual_time_hold still(ctx.env());
    result<T> outcome = co_await answer.wait();
    co_return std::move(outcome).value();
  }

  template <class T, class... Params, class... Args>
  task<T> call(T (detail::sql_tables::*statement)(sql_connection&, std::string_view, Params...)
                   const,
               std::string_view key, Args... args) {
    awaited_reply<T> answer;
    queue([this, statement, key = std::string(key), ... args = std::move(args),
           done = answer.sender()](std::size_t ticket) {
      if (!std::is_void_v<T> && !done.is_awaited()) return;
      done(on_connection(ticket, [&] { return (tables_.*statement)(*connection_, key, args...); }));
    });
    co_return co_await await(answer);
  }

  template <std::invocable<std::size_t> Work>
  void queue(Work work) {
    detail::post_to(thread_.get_executor(),
                    [work = std::move(work), ticket = ++queued_] { work(ticket); });
  }

  // What waited behind a failure shares it, or each would wait out a dead server in its turn.
  template <std::invocable Use>
  result<std::invoke_result_t<Use>> on_connection(std::size_t ticket, Use use) {
    if (ticket <= failed_up_to_) return last_failure_;
    bool is_open = false;
    auto outcome = detail::outcome_of([&] {
      if (!connection_ || !connection_->is_alive()) {
        connection_ = connect_();
        tables_.open(*connection_);
      }
      is_open = true;
      return use();
    });
    if (outcome) return outcome;
    connection_.reset();  // Which rolls back.
    if (!is_open || outcome.error().code() == errc::journal_failed) {
      last_failure_ = outcome.error();
      failed_up_to_ = queued_;
    }
    return outcome;
  }

  void commit_appends(std::size_t ticket) {
    std::unique_lock lock(mutex_);
    std::vector<waiting_append> group = std::exchange(appends_, {});
    lock.unlock();
    // Every process takes its row locks in one order, so no two groups deadlock.
    std::ranges::sort(group, {},
                      [](const waiting_append& each) { return std::tie(each.key, each.after); });
    // A backlog of large events must not become one transaction, which others would wait out.
    for (auto next = group.begin(); next != group.end();) {
      const auto first = next;
      for (std::size_t bytes = 0; next != group.end() && bytes < page_bytes().size; ++next) {
        bytes += detail::size_of(next->events);
      }
      commit(ticket, {first, next});
    }
  }

  void commit(std::size_t ticket, std::span<waiting_append> group) {
    const result<void> committed = on_connection(ticket, [&] {
      tables_.begin(*connection_);
      for (waiting_append& each : group) {
        each.is_stored = tables_.append(*connection_, each.key, each.after, each.events);
      }
      connection_->execute("COMMIT");
    });
    for (const waiting_append& each : group) {
      each.done(committed && !each.is_stored ? fail(conflict_after(each.after)) : committed);
    }
  }

  const detail::sql_tables tables_;
  const connector connect_;
  std::atomic<std::size_t> queued_{0};
  std::mutex mutex_;
  std::vector<waiting_append> appends_;  // Unless it is empty, a commit is queued.

  // For the thread only.
  std::unique_ptr<sql_connection> connection_;
  failure last_failure_;
  std::size_t failed_up_to_ = 0;

  asio::thread_pool thread_{1};
};

}  // namespace holdfast
