// The library's threads. Each starts on first use, and none holds up the exit of the process.
#pragma once

#include <holdfast/runtime/elastic_pool.hpp>
#include <holdfast/base/process_wide.hpp>
#include <holdfast/runtime/timer_service.hpp>

#include <boost/asio/io_context.hpp>

namespace holdfast::detail {

/// Queues `work` on `loop`. Every job goes through here, so that Asio is instantiated once.
inline void post_job(asio::io_context& loop, job work) {
  asio::require(loop.get_executor(), asio::execution::blocking.never).execute(std::move(work));
}

/// Makes `loop` run on when it has nothing to do.
inline void keep_running(asio::io_context& loop) { loop.get_executor().on_work_started(); }

struct loop_thread {
  loop_thread() {
    keep_running(loop);
    std::thread([this] { loop.run(); }).detach();
  }

  asio::io_context loop;
};

/// Runs the awaitables of blocking calls, and async calls whose handler has no executor.
inline asio::io_context& library_loop() { return process_wide<loop_thread>::get().loop; }

/// The timers of blocking calls. Their thread runs no user code, so nothing delays a deadline.
inline timer_queue& library_timers() {
  struct timer_thread : loop_thread {
    timer_thread() { timers.stay_armed_when_empty(); }
    timer_service& timers = timer_service::of(loop.get_executor());
  };
  return process_wide<timer_thread>::get().timers;
}

inline constexpr std::size_t default_max_workers = 1024;

/// Runs plain functions away from their caller.
inline elastic_pool& workers() {
  struct worker_pool : elastic_pool {
    worker_pool() : elastic_pool(default_max_workers) {}
  };
  return process_wide<worker_pool>::get();
}

/// Runs user code that a timer sets off, such as stop callbacks, each on a thread of its own.
/// Apart from the workers, since being overloaded must not keep anything from stopping.
inline void run_chore(job chore) {
  struct chore_pool : elastic_pool {
    chore_pool() : elastic_pool(default_max_workers) {}
  };
  elastic_pool& pool = process_wide<chore_pool>::get();
  pool.post([&pool, claimed = pool.try_claim(), chore = std::move(chore)] {
    chore();
    if (claimed) pool.release();
  });
}

}  // namespace holdfast::detail
