#pragma once

#include <holdfast/runtime/background_task.hpp>

namespace holdfast::detail {

background_task::background_task(context& ctx, task<void> work)
    : loop_(ctx.env(), asio_host::of(ctx).executor(ctx.env())) {
  const std::shared_ptr<void> until_ended(nullptr, [state = state_](void*) { state->end(); });
  loop_.launch(
      std::move(work), stop_.get_token(), [until_ended] {},
      kept_values(lent_values(inner::values(ctx))));
}

bool background_task::join() const {
  return loop_.wait_until([this] { return state_->has_ended.load(); });
}

void background_task::keep_until_ended(std::shared_ptr<void> owner) {
  const std::shared_ptr<shared> state = state_;
  const std::lock_guard lock(state->mutex);
  if (!state->has_ended) state->kept.swap(owner);
}

}  // namespace holdfast::detail
