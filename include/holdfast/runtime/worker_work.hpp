// A plain function, run for a task on a worker thread.
#pragma once

#include <holdfast/sync/nested_wait.hpp>
#include <holdfast/runtime/remote_work.hpp>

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
  static bool& is_this_thread() noexcept {
    thread_local constinit bool is_worker = false;
    return is_worker;
  }

 protected:
  using remote_work::remote_work;
  virtual void perform() noexcept = 0;

 private:
  bool launch(context& ctx) override {
    if (ctx.call().batch != nullptr) batch_ = *ctx.call().batch;
    // A batch on a worker must not queue: all the others may be waiting as it would.
    const bool may_queue = batch_ && !batch_->is_nested;
    const bool has_claim = !may_queue && workers().try_claim();
    if (!has_claim && !batch_) return false;
    if (simulation* simulated = env_.simulation()) ++simulated->awaited_workers;

    if (has_claim) {
      workers().post([self = share(this)] {
        self->work(self->passed_on_.inside.get());
        workers().release();  // Before the caller wakes, so that its next attempt finds room.
        self->end();
      });
    } else if (!may_queue && ctx.scope().where().is_blocking) {
      work(passed_on_.inside.get());
      end();
    } else {
      queued_.begin(passed_on_.inside.get(), workers().turns(),
                    callback::to<&worker_work::hurry>(*this));
      workers().post_in_turn(turn_, [self = share(this)] { self->work_in_turn(); });
    }
    return true;
  }

  void hurry() noexcept { workers().hurry(turn_); }

  void work_in_turn() noexcept {
    queued_.end();
    if (turn_.is_hurried()) {
      work(passed_on_.inside.get());
    } else {
      const auto held = make_recycled<lineage>(passed_on_.inside.get(), workers().turns());
      work(held.get());
      held->release();
    }
    workers().end_turn(turn_);
    end();
  }

  void work(lineage* inside) noexcept {
    std::shared_lock<std::shared_mutex> running;
    if (batch_) running = std::shared_lock(batch_->running);
    if (!begin()) return;
    const lineage::thread_mark mark(inside);
    is_this_thread() = env_.simulation() != nullptr;
    perform();
  }

  void post_stop() noexcept override {
    if (stop_.stop_possible()) run_chore([stop = stop_]() mutable { stop.request_stop(); });
  }

  void detached(bool is_running) noexcept override {
    if (is_running && !kind_.is_owned) {
      stop_.request_stop();
      block_until_ended();
    }
    if (simulation* simulated = env_.simulation()) --simulated->awaited_workers;
  }

  std::shared_ptr<batch_workers> batch_;
  elastic_pool::turn turn_;
  nested_wait queued_;
};

}  // namespace holdfast::detail
