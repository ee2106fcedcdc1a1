// Where a batch's results collect, and who is told of them.
#pragma once

#include <holdfast/batch/options.hpp>
#include <holdfast/core/retry_options.hpp>
#include <holdfast/runtime/hosts.hpp>
#include <holdfast/runtime/worker_work.hpp>
#include <holdfast/sync/task_condition.hpp>

#include <unordered_map>

namespace holdfast::detail {

template <class T>
struct batch_board : pinned {
  enum class status : unsigned char { open, settled, taken };

  batch_board(std::size_t count, const batch_settings& given)
      : settings(given),
        results(count),
        states(count, status::open),
        is_running_(count),
        open_(count) {}

  /// An attempt is about to start. False if it must not, as the operation was stopped meanwhile.
  bool begin(std::size_t index) {
    const std::lock_guard lock(changed);
    is_running_[index] = states[index] == status::open;
    return is_running_[index];
  }

  /// One that waits for its turn or its next attempt ends at once.
  void stop(std::size_t index) {
    stops[index].request_stop();
    const std::lock_guard lock(changed);
    if (states[index] != status::open || is_running_[index]) return;
    result<T>& last = results[index];
    last.set_error({errc::cancelled, {}, last.attempts() > 0 ? &last.error() : nullptr});
    settle_locked(index);
  }

  /// An attempt has ended. It is the operation's last unless `may_retry` and it failed.
  void record(std::size_t index, result<T> outcome, bool may_retry) {
    report(outcome ? batch_event::kind::succeeded : batch_event::kind::failed, index,
           outcome ? nullptr : &outcome.error());
    const std::lock_guard lock(changed);
    const bool is_stopped = !stops.empty() && stops[index].stop_requested();
    const bool is_last = outcome.ok() || !may_retry || is_stopped;
    is_running_[index] = false;
    if (outcome) ++succeeded_;
    if (!outcome && results[index].attempts() > 0) {
      outcome.set_error(after_failure(results[index].error(), outcome.error()));
    }
    results[index] = std::move(outcome);
    if (is_last) settle_locked(index);
  }

  /// Its last attempt stands, or `instead` does.
  void settle(std::size_t index, const std::optional<failure>& instead = {}) {
    const std::lock_guard lock(changed);
    if (states[index] != status::open) return;
    if (instead) results[index].set_error(*instead);
    settle_locked(index);
  }

  /// The failure of an operation that is still open.
  std::optional<failure> open_failure(std::size_t index) {
    const std::lock_guard lock(changed);
    if (states[index] != status::open) return std::nullopt;
    return results[index].error();
  }

  /// False if the task is stopped first. Each has its own waiters, so that an end wakes no others.
  task<bool> until_settled(std::size_t index) {
    const std::lock_guard lock(changed);
    const auto [entry, is_new] = watched_.try_emplace(index);
    watch& own = entry->second;
    if (is_new) own.is_settled = states[index] != status::open;
    return own.changed.wait([&own] { return own.is_settled; });
  }

  std::size_t successes() const noexcept { return succeeded_; }

  /// Call under the lock.
  bool has_open() const { return open_ != 0; }

  /// Sleeps for `span`, or until nothing is left to wait for.
  task<bool> pause(const context& ctx, time_span span) {
    if (span.count() == 0) return try_sleep_for(span);
    return changed.wait([this] { return !has_open(); }, later(ctx.now(), span));
  }

  void end_round() {
    report(batch_event::kind::round_ended);
    const std::lock_guard lock(changed);
    ++round;
    changed.notify_all();
  }

  void finish() {
    report(batch_event::kind::finished);
    const std::lock_guard lock(changed);
    is_finished = true;
    changed.notify_all();
  }

  void report(batch_event::kind what, std::size_t index = 0, const failure* error = nullptr) {
    if (!settings.progress) return;
    const std::lock_guard lock(reporting_);
    if (what == batch_event::kind::succeeded) ++reported_successes_;
    const int of_round = what == batch_event::kind::finished ? round - 1 : round.load();
    if (!is_abandoned_)
      settings.progress({what, index, error, of_round, reported_successes_, states.size()});
  }

  /// What `ask()` gives, unless the user's functions may no longer be called.
  template <std::invocable Ask>
  std::invoke_result_t<Ask> consult(Ask ask) {
    const std::lock_guard lock(reporting_);
    return is_abandoned_ ? std::invoke_result_t<Ask>() : ask();
  }

  /// None of the user's callbacks runs after this.
  void abandon() {
    const std::lock_guard lock(reporting_);
    is_abandoned_ = true;
  }

  const batch_settings settings;
  const std::shared_ptr<batch_workers> workers = std::make_shared<batch_workers>();
  std::vector<std::stop_source> stops;  ///< One for each operation, if there will be a handle.
  std::atomic<int> round{1};

  task_condition changed;  // Guards the three below.
  std::vector<result<T>> results;
  std::vector<status> states;
  bool is_finished = false;

 private:
  struct watch {
    task_condition changed;
    bool is_settled = false;
  };

  void settle_locked(std::size_t index) {
    states[index] = status::settled;
    if (--open_ == 0) changed.notify_all();
    const auto entry = watched_.find(index);
    if (entry == watched_.end()) return;
    const std::lock_guard lock(entry->second.changed);
    entry->second.is_settled = true;
    entry->second.changed.notify_all();
  }

  std::vector<bool> is_running_;  // Guarded by `changed`, like the next two.
  std::size_t open_;
  std::unordered_map<std::size_t, watch> watched_;

  std::atomic<std::size_t> succeeded_{0};

  std::recursive_mutex reporting_;
  std::size_t reported_successes_ = 0;
  bool is_abandoned_ = false;
};

}  // namespace holdfast::detail
