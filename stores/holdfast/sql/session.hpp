// A SQL journal's thread and connection. Its work runs there in order.
#pragma once

#include <holdfast/base/fork_mutex.hpp>
#include <holdfast/core/outcome.hpp>
#include <holdfast/reply.hpp>
#include <holdfast/runtime/loops.hpp>
#include <holdfast/sql/schema.hpp>
#include <holdfast/virtual_time_hold.hpp>

#include <boost/asio/thread_pool.hpp>

namespace holdfast::detail {

struct sql_append {
  std::string key;
  std::uint64_t after;
  std::vector<journal_record> events;
  timer_writes timers;
  calendar_time time;
  reply<void> done;
  std::size_t arrival = 0;
  bool is_stored = false;
};

class sql_session : pinned {
 public:
  using connector = std::function<std::unique_ptr<sql_connection>()>;

  sql_session(const sql_schema& schema, connector connect)
      : schema_(schema), connect_(std::move(connect)) {
    if (schema.is_embedded()) in_use_.emplace([this] { connection_.reset(); });
  }

  ~sql_session() {
    thread_.join();
    const std::unique_lock<fork_mutex> no_fork = keep_fork_out();
    connection_.reset();
  }

  /// Runs `statements` in its turn. If they give a value, it is only for a caller who still waits.
  template <class T>
  task<T> call(std::function<T(sql_connection&)> statements) {
    awaited_reply<T> answer;
    queue([this, statements = std::move(statements), done = answer.sender()](std::size_t ticket) {
      if (!std::is_void_v<T> && !done.is_awaited()) return;
      done(on_connection(ticket, std::cref(statements)));
    });
    co_return co_await await(answer);
  }

  template <class T>
  static task<T> await(awaited_reply<T>& answer) {
    const context& ctx = co_await current_context();
    const virtual_time_hold still(ctx.env());
    result<T> outcome = co_await answer.wait();
    co_return std::move(outcome).value();
  }

  /// Adds it to those that wait for the next commit.
  void append(sql_append given);

 private:
  void commit_appends(std::size_t ticket);

  /// `work` is given the ticket that `on_connection` needs.
  void queue(std::function<void(std::size_t)> work) {
    post_to(thread_.get_executor(), [work = std::move(work), ticket = ++queued_] { work(ticket); });
  }

  // What waited behind a failure shares it, or each would wait out a dead server in its turn.
  template <std::invocable<sql_connection&> Use>
  result<std::invoke_result_t<Use, sql_connection&>> on_connection(std::size_t ticket, Use use) {
    if (ticket <= failed_up_to_) return last_failure_;
    const std::unique_lock<fork_mutex> no_fork = keep_fork_out();
    bool is_open = false;
    auto outcome = outcome_of([&] {
      if (!connection_ || !connection_->is_alive()) {
        connection_.reset();
        connection_ = connect_();
        schema_.open(*connection_);
        connection_->mend_positions(schema_.positions, schema_.highest_position);
      }
      is_open = true;
      return use(*connection_);
    });
    if (outcome) return outcome;
    connection_.reset();  // Which rolls back.
    if (!is_open || outcome.error().code() == errc::journal_failed) {
      last_failure_ = outcome.error();
      failed_up_to_ = queued_;
    }
    return outcome;
  }

  std::unique_lock<fork_mutex> keep_fork_out() {
    return in_use_ ? std::unique_lock(*in_use_) : std::unique_lock<fork_mutex>();
  }

  const sql_schema& schema_;
  const connector connect_;
  std::atomic<std::size_t> queued_{0};

  std::mutex appends_mutex_;
  std::vector<sql_append> appends_;  // Unless it is empty, a commit is queued.

  // For the thread only.
  std::unique_ptr<sql_connection> connection_;
  failure last_failure_;
  std::size_t failed_up_to_ = 0;

  // An embedded database keeps track of its file locks in memory, and a child inherits that memory
  // without the locks. So its connection is closed before a fork, and opened again on next use.
  std::optional<fork_mutex> in_use_;

  asio::thread_pool thread_{1};
};

}  // namespace holdfast::detail

template <class Statements>
auto holdfast::sql_journal::call(Statements&& statements) {
  using value = std::invoke_result_t<Statements, sql_connection&>;
  return session_->get().call<value>(std::forward<Statements>(statements));
}
