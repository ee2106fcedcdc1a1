// Tasks that run side by side, and are taken one at a time as they end.
#pragma once

#include <holdfast/sync/task_scope.hpp>

namespace holdfast {

/// Taking a task that has thrown rethrows its exception. The others run on.
template <std::move_constructible T>
class task_race : public task_scope<T> {
 public:
  explicit task_race(context& ctx) noexcept : task_scope<T>(ctx) {}

  /// Whether all have been taken.
  using task_scope<T>::empty;

  /// Runs `work` until it first waits. Gives its value if it has ended by then.
  std::optional<T> start(task<T> work) {
    if (!this->launch(std::move(work))) return std::nullopt;
    return std::optional<T>(std::in_place, this->take_last().await_resume());
  }

  /// The value of one that has ended, or nothing once `until` has come. A stop does not end the
  /// wait.
  task<std::optional<T>> next(time_point until = time_point::max()) {
    std::optional<task<T>> ended = co_await this->take_ended(until);
    if (!ended) co_return std::nullopt;
    co_return std::optional<T>(std::in_place, ended->await_resume());
  }
};

}  // namespace holdfast
