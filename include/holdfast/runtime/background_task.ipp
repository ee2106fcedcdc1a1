#pragma once

#include <holdfast/runtime/background.hpp>
#include <holdfast/runtime/background_task.hpp>

namespace holdfast::detail {

background_task::background_task(context& ctx, task<void> work, bool is_joinable) {
  const std::shared_ptr<void> until_ended(nullptr, [state = state_](void*) { state->end(); });
  job done = [until_ended] {};
  values_ptr values = kept_values(lent_values(inner::values(ctx)));
  asio::any_io_executor executor = asio_host::of(ctx).executor(ctx.env());
  if (is_joinable) {
    loop_.emplace(ctx.env(), std::move(executor));
    loop_->launch(std::move(work), stop_.get_token(), std::move(done), std::move(values));
  } else {
    launch_on(std::move(executor), ctx.env(), std::move(work), stop_.get_token(), std::move(done),
              std::move(values));
  }
}

bool background_task::join() const {
  const auto has_ended = [this] { return state_->has_ended.load(); };
  return loop_->wait_until(has_ended, false) == joinable_loop::ending::done;
}

void background_task::keep_until_ended(std::shared_ptr<void> owner) {
  const std::shared_ptr<shared> state = state_;
  const std::lock_guard lock(state->mutex);
  if (!state->has_ended) state->kept.swap(owner);
}

}  // namespace holdfast::detail

void holdfast::start_in_background(const environment& env, task<void> work) {
  detail::launch_on(detail::background_loop(env).get_executor(), env, std::move(work), {},
                    [counted = std::make_shared<detail::left_behind>()] {});
}
