// Tasks that run side by side, on the thread or executor of the task that starts them, and that
// never outlive it. task_group and task_race are the two ways to take their outcomes.
#pragma once

#include <holdfast/core/rebinding.hpp>
#include <holdfast/core/sleep.hpp>
#include <holdfast/sync/task_condition.hpp>

#include <list>

namespace holdfast {

/// A local variable of one task. Its destructor stops the tasks that still run, and joins them. It
/// cannot suspend, so it holds this thread meanwhile: `supervise` spares the loop that.
template <class T>
class task_scope : detail::pinned {
 public:
  /// The context that its tasks run in: a child of the one that it was given.
  context& inside() noexcept { return inside_; }

  /// Asks its tasks to stop. It is of no use for new ones after that.
  void request_stop() noexcept {
    inside_.request_stop();
    for (runner& each : runners_) {
      if (each.own) each.own->request_stop();
    }
  }

  /// Promises that `supervise` will be awaited before anything can throw, if a task is left
  /// waiting.
  void expect_supervision() noexcept { is_supervised_ = true; }

  /// Awaits `body`, which starts tasks here. Then it stops and joins those that are left, whether
  /// `body` has returned or thrown.
  template <class U>
  task<U> supervise(task<U> body) {
    is_supervised_ = true;
    co_await detail::until_ended<U>{body};
    if (!have_all_ended()) {
      request_stop();
      co_await all_ended();
    }
    is_supervised_ = false;
    co_return body.await_resume();
  }

 protected:
  explicit task_scope(context& ctx) noexcept : ctx_(ctx), inside_(ctx.child()) {}

  ~task_scope() {
    if (have_all_ended()) return;
    request_stop();
    detail::inner::host(inside_).join_in_place(inside_.env(), [this] { return have_all_ended(); });
  }

  bool empty() const noexcept { return runners_.empty(); }

  /// Runs `work` until it first waits, and says whether it has ended by then. If so, it is the
  /// last.
  bool launch(task<T> work) {
    if (!is_supervised_) detail::inner::host(inside_).prepare_to_join();
    std::unique_ptr<context> own = stoppable(detail::driver::context_of(work, inside_));
    detail::driver::move_to(work, own ? *own : inside_);
    runner& added = runners_.emplace_back(std::move(own), std::move(work), *this);
    added.place = std::prev(runners_.end());
    if (detail::driver::start(added.work, inside_, detail::callback::to<&runner::on_end>(added))) {
      runners_.splice(runners_.end(), runners_, added.place);
      return true;
    }
    const std::lock_guard lock(changed_);
    ++running_;
    has_waited_ = true;
    return false;
  }

  task<T> take_last() { return take(runners_.back()); }

  /// The first to have ended after a wait, unless `until` comes first. A stop does not end this.
  task<std::optional<task<T>>> take_ended(time_point until) {
    runner* first = nullptr;
    const auto one_has_ended = [&] {
      wakes_for_each_ = true;
      if (ended_.empty()) return false;
      first = &ended_.front();
      ended_.pop_front();
      return true;
    };
    const bool is_found = co_await shielded(changed_.wait(one_has_ended, until));
    if (!is_found) co_return std::nullopt;
    co_return take(*first);
  }

  /// A stop does not end this either.
  task<bool> all_ended() {
    return shielded(changed_.wait([this] { return running_ == 0; }));
  }

  bool have_all_ended() noexcept {
    if (!has_waited_) return true;
    const std::lock_guard lock(changed_);
    return running_ == 0;
  }

  /// Once all have ended: takes them, and rethrows the exception of the first that was started.
  void take_all() {
    ended_.clear();
    for (runner& each : std::exchange(runners_, {})) each.work.await_resume();
  }

 private:
  struct runner;
  using runner_list = std::list<runner, detail::frame_allocator<runner>>;

  struct runner : detail::plain_list_hook, detail::pinned {
    runner(std::unique_ptr<context> in, task<T> given, task_scope& of) noexcept
        : own(std::move(in)), work(std::move(given)), scope(of) {}

    void on_end() noexcept {
      const std::lock_guard lock(scope.changed_);
      scope.ended_.push_back(*this);
      if (--scope.running_ == 0 || scope.wakes_for_each_) scope.changed_.notify_all();
    }

    std::unique_ptr<context> own;
    task<T> work;
    task_scope& scope;
    typename runner_list::iterator place;
  };

  // A step comes with the context that its `next` was given, which this scope must not stop.
  std::unique_ptr<context> stoppable(context& given) {
    if (&given == &inside_ || &given == &ctx_) return nullptr;
    return std::unique_ptr<context>(new context(given.child()));  // NOLINT(modernize-make-unique)
  }

  task<T> take(runner& ended) {
    task<T> work = std::move(ended.work);
    runners_.erase(ended.place);
    return work;
  }

  context& ctx_;
  context inside_;
  bool is_supervised_ = false;
  std::atomic<bool> has_waited_{false};

  task_condition changed_;      // Guards the next three.
  std::ptrdiff_t running_ = 0;  // A task may end before it is counted.
  detail::intrusive_list<runner> ended_;
  bool wakes_for_each_ = false;

  runner_list runners_;  // Last, so that their frames go before their contexts.
};

}  // namespace holdfast
