// A task that outlives the call that started it, and that a destructor can join.
#pragma once

#include <holdfast/runtime/joinable_loop.hpp>

namespace holdfast::detail {

class background_task : pinned {
 public:
  /// Starts `work` on the executor and clock of `ctx`, out of reach of its stop requests.
  background_task(context& ctx, task<void> work)
      : loop_(ctx.scope().env(), ctx.scope().where().executor(ctx.scope().env())) {
    const std::shared_ptr<void> until_ended(nullptr, [state = state_](void*) { state->end(); });
    loop_.launch(std::move(work), stop_.get_token(), [until_ended] {});
  }

  void request_stop() noexcept { stop_.request_stop(); }

  /// Waits for the task's end. False if that will not come, as its loop has stopped.
  bool join() const {
    return loop_.wait_until([this] { return state_->has_ended.load(); });
  }

  /// `owner` may own this object.
  void keep_until_ended(std::shared_ptr<void> owner) {
    const std::shared_ptr<shared> state = state_;
    const std::lock_guard lock(state->mutex);
    if (!state->has_ended) state->kept.swap(owner);
  }

 private:
  struct shared {
    void end() {
      std::shared_ptr<void> released;
      const std::lock_guard lock(mutex);
      has_ended = true;
      kept.swap(released);
    }

    std::mutex mutex;
    std::atomic<bool> has_ended{false};
    std::shared_ptr<void> kept;
  };

  const joinable_loop loop_;
  std::stop_source stop_;
  const std::shared_ptr<shared> state_ = std::make_shared<shared>();
};

}  // namespace holdfast::detail
