// A task that outlives the call that started it, and that a destructor can join.
#pragma once

#include <holdfast/runtime/joinable_loop.hpp>

namespace holdfast::detail {

class background_task : pinned {
 public:
  /// Starts `work` on the executor and clock of `ctx`, with its values, out of reach of its stop
  /// requests.
  background_task(context& ctx, task<void> work, bool is_joinable);

  void request_stop() noexcept { stop_.request_stop(); }

  /// Waits for the end of one that `is_joinable`. False if its execution context has shut down.
  bool join() const;

  /// `owner` may own this object.
  void keep_until_ended(std::shared_ptr<void> owner);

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

  std::optional<joinable_loop> loop_;
  std::stop_source stop_;
  const std::shared_ptr<shared> state_ = std::make_shared<shared>();
};

}  // namespace holdfast::detail
