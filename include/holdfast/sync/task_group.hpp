// Tasks that run side by side, and are awaited together.
#pragma once

#include <holdfast/sync/task_scope.hpp>

namespace holdfast {

class task_group : public task_scope<void> {
 public:
  explicit task_group(context& ctx) noexcept : task_scope(ctx) {}

  /// Runs `work` until it first waits.
  void start(task<void> work) { launch(std::move(work)); }

  /// Waits for all of them, stopped or not, and then rethrows the first one's exception.
  task<void> join() {
    if (!have_all_ended()) co_await all_ended();
    take_all();
  }
};

}  // namespace holdfast
