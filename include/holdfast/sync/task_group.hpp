// Tasks that run side by side, and are awaited together.
#pragma once

#include <holdfast/sync/task_scope.hpp>

namespace holdfast {

class task_group : public task_scope<void> {
 public:
  explicit task_group(context& ctx) noexcept;
  ~task_group();

  /// Runs `work` until it first waits.
  void start(task<void> work);

  /// Waits for all of them, stopped or not, and then rethrows the first one's exception.
  task<void> join();
};

namespace detail {

template <class Range, class Start>
task<void> start_each_and_join(task_group& group, Range& range, Start& start) {
  for (auto&& each : range) group.start(start(each));
  co_await group.join();
}

}  // namespace detail

/// Awaits `start(each)` for all of `range`, side by side. Both must outlive the task.
template <class Range, class Start>
  requires requires(Range& range, Start& start) {
    { start(*std::begin(range)) } -> std::same_as<task<void>>;
  }
task<void> for_each_together(Range& range, Start& start) {
  context& ctx = co_await current_context();
  task_group group(ctx);
  co_await group.supervise(detail::start_each_and_join(group, range, start));
}

}  // namespace holdfast
