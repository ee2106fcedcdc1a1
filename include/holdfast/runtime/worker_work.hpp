// A plain function, run for a task on a worker thread.
#pragma once

#include <holdfast/runtime/remote_work.hpp>
#include <holdfast/sync/nested_wait.hpp>
#include <holdfast/virtual_time_hold.hpp>

#include <condition_variable>
#include <shared_mutex>

namespace holdfast::detail {

/// What the operations of a batch share. They queue for workers, where a call is refused.
struct batch_workers {
  std::shared_mutex running;  ///< Each holds it, shared, while it runs on a worker.
  const bool is_nested = elastic_pool::current() == &workers();
};

class worker_work : public remote_work {
 public:
  /// Whether this thread is a worker that holds virtual time still.
  HOLDFAST_PER_THREAD static bool& is_this_thread() noexcept {
    thread_local constinit bool is_worker = false;
    return is_worker;
  }

 protected:
  using remote_work::remote_work;
  virtual void perform() noexcept = 0;

 private:
  bool launch(context& ctx) override;

  void hurry() noexcept { workers().hurry(turn_); }

  void work_in_turn() noexcept;
  void work(resource_hold* inside) noexcept;
  void finish() noexcept;
  void post_stop() noexcept override;
  void detached(bool is_running) noexcept override;

  std::shared_ptr<batch_workers> batch_;
  elastic_pool::turn turn_;
  nested_wait queued_;
  std::optional<virtual_time_hold> holds_time_;
  std::condition_variable ended_;
};

}  // namespace holdfast::detail
