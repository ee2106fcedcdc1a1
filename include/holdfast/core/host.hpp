// Where a tree of tasks runs: on a blocked thread, or on the caller's executor.
#pragma once

#include <holdfast/base/brief_mutex.hpp>
#include <holdfast/core/resource_hold.hpp>
#include <holdfast/environment.hpp>

#include <functional>
#include <optional>

namespace holdfast::detail {

using job = std::function<void()>;

class host : public event_queue {
 public:
  /// Runs user code that a timer sets off, away from that timer.
  virtual void post_chore(const environment& env, job chore) = 0;

  /// For the one task that waits for others where it cannot suspend. It calls the first before they
  /// start. The second runs its thread's other handlers until `is_done()`, or until none will run.
  virtual void prepare_to_join() = 0;
  virtual void join_in_place(const environment& env, const std::function<bool()>& is_done) = 0;

  /// Says that some of the tasks run on `env`, which is simulated.
  virtual void adopt(const environment& env) = 0;

  timer_queue& timers(const environment& env) {
    return env.simulation() != nullptr ? *env.simulation() : real_timers();
  }

  const bool is_blocking;
  const bool has_stop_token;

  brief_mutex stop_mutex;  ///< Guards the links between stop scopes and their watches.
  brief_mutex lazy_mutex;  ///< Guards what is made on first use: stop tokens, and the strand.

 protected:
  host(bool blocking, bool stoppable) noexcept : is_blocking(blocking), has_stop_token(stoppable) {}
  ~host() = default;

  static void resume(event& ready) {
    const resource_hold::thread_mark inside(ready.inside_);
    ready.waiting_.resume();
  }

 private:
  virtual timer_queue& real_timers() = 0;
};

}  // namespace holdfast::detail
