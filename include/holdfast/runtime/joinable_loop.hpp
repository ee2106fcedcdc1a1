// An executor's loop, as used by work that a destructor must wait for.
//
// That destructor may run on the very thread or strand that the work needs in order to end. So the
// work's handlers pass through queues that the destructor can drain, and its I/O is on a side loop.
// No other handler of the executor's ever runs inside the wait.
#pragma once

#include <holdfast/per_process.hpp>
#include <holdfast/runtime/drainable_executor.hpp>
#include <holdfast/runtime/hosts.hpp>

namespace holdfast::detail {

/// Starts `work` on `executor` and the clock of `env`. `done` is called once its frames are gone,
/// and is destroyed uncalled if the execution context goes first.
void launch_on(asio::any_io_executor executor, const environment& env, task<void> work,
               const std::stop_token& stop, job done, values_ptr values = {});

class joinable_loop : pinned {
 public:
  /// A loop that `is_private` is never held up by the destructor, and needs no side loop.
  joinable_loop(environment env, asio::any_io_executor executor, bool is_private = false);

  /// For plain jobs. They still run after a wait has given up on the tasks.
  const drainable_executor& executor() const noexcept { return jobs_; }

  timer_queue& timers() const;

  void launch(task<void> work, const std::stop_token& stop, job done,
              values_ptr values = {}) const {
    launch_on(tasks_, env_, std::move(work), stop, std::move(done), std::move(values));
  }

  /// The process that has its threads. Null on virtual time, which has none.
  const std::shared_ptr<const process_mark>& home() const noexcept { return home_; }

  enum class ending : unsigned char {
    done,
    stuck,      ///< This thread has run all that it can, and the tasks wait for the loop.
    unanswered  ///< Nobody runs the loop, and this thread may not stand in for it.
  };

  /// Waits until `is_done()`. It gives up only if the context shuts down, unless it `may_give_up`.
  /// If so, no task runs again.
  ending wait_until(const std::function<bool()>& is_done, bool may_give_up) const;

 private:
  struct shutdown_notice;

  bool is_inside() const;
  bool may_stand_in() const;
  bool drain_here() const;
  std::weak_ptr<void> probe() const;

  const environment env_;
  const asio::any_io_executor executor_;
  const bool is_private_;
  asio::io_context& io_;
  const std::atomic<bool>& has_shut_down_;
  const drainable_executor jobs_{executor_, io_};
  const drainable_executor tasks_{executor_, io_};
  std::shared_ptr<const process_mark> home_;
};

}  // namespace holdfast::detail
