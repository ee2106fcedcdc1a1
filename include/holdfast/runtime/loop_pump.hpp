// Waits for work on an executor's loop, from a place that cannot suspend.
//
// That may be a handler on the very thread that the work needs, so the wait runs the work's
// handlers as well, and the loop too if that is an io_context.
#pragma once

#include <holdfast/runtime/drainable_executor.hpp>

namespace holdfast::detail {

class loop_pump : pinned {
 public:
  HOLDFAST_DECL loop_pump(environment env, asio::any_io_executor executor);

  /// Of the contexts that have not shut down, only an io_context can say that it has stopped.
  HOLDFAST_DECL bool has_stopped() const;

  /// False if the loop stops first, or `limit` passes in real time. `queue`, if there is one, holds
  /// the handlers of the work.
  HOLDFAST_DECL bool pump_until(const std::function<bool()>& is_done, time_span limit,
                                const drainable_executor* queue) const;

  /// Expires once the loop has come round to a handler that is queued now.
  HOLDFAST_DECL std::weak_ptr<void> probe() const;

 protected:
  const environment env_;
  const asio::any_io_executor executor_;
  asio::io_context* const loop_;

 private:
  class nested_run;
  struct shutdown_notice;

  const std::atomic<bool>& has_shut_down_;
};

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/runtime/loop_pump.ipp>
#endif
