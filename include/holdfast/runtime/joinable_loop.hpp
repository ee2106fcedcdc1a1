// An executor's loop, as used by work that a destructor must wait for.
//
// That destructor may run on the very thread or strand that the work needs in order to end. So the
// work's handlers pass through a queue that the destructor can drain, and it runs the loop as well.
#pragma once

#include <holdfast/runtime/hosts.hpp>
#include <holdfast/runtime/loop_pump.hpp>

namespace holdfast::detail {

class joinable_loop : public loop_pump {
 public:
  HOLDFAST_DECL joinable_loop(environment env, asio::any_io_executor executor);

  const drainable_executor& executor() const noexcept { return drainable_; }

  HOLDFAST_DECL timer_queue& timers() const;

  /// Starts `work` on this loop and its clock. `done` is called once its frames are gone, and is
  /// destroyed uncalled if the execution context goes first.
  HOLDFAST_DECL void launch(task<void> work, const std::stop_token& stop, job done,
                            values_ptr values = {}) const;

  /// False if the loop stops first, or `limit` passes in real time.
  HOLDFAST_DECL bool wait_until(const std::function<bool()>& is_done,
                                time_span limit = forever) const;

 private:
  const drainable_executor drainable_;
};

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/runtime/joinable_loop.ipp>
#endif
