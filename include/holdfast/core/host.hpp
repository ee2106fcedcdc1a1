// Where a tree of tasks runs: on a blocked thread, or on the caller's executor.
#pragma once

#include <holdfast/core/environment.hpp>

#include <optional>

namespace holdfast::detail {

class event;

class host : pinned {
 public:
  /// Resumes the task that waits for `ready`: later, and on this host. Callable from any thread.
  virtual void post(event& ready) noexcept = 0;

  /// Runs user code that a timer sets off, away from that timer.
  virtual void post_chore(const environment& env, job chore) = 0;

  /// Where Asio awaitables and owned coroutines run.
  virtual asio::any_io_executor executor(const environment& env) = 0;

  /// Keeps the tasks' frames alive, should their execution context be destroyed.
  virtual std::shared_ptr<void> keep_alive() noexcept = 0;

  /// Says that some of the tasks run on `env`, which is simulated.
  virtual void adopt(const environment& env) = 0;

  timer_queue& timers(const environment& env) {
    return env.simulation() != nullptr ? *env.simulation() : real_timers();
  }

  const bool is_blocking;
  const bool has_stop_token;

  std::mutex stop_mutex;  ///< Guards the links between stop scopes and their watches.
  std::mutex lazy_mutex;  ///< Guards what is made on first use: stop tokens, and the strand.
  std::optional<asio::any_io_executor> strand;

 protected:
  host(bool blocking, bool stoppable) noexcept : is_blocking(blocking), has_stop_token(stoppable) {}
  ~host() = default;

  virtual timer_queue& real_timers() = 0;
};

}  // namespace holdfast::detail
