#pragma once

#include <holdfast/runtime/joinable_loop.hpp>
#include <holdfast/runtime/side_loop.hpp>

namespace holdfast::detail {

joinable_loop::joinable_loop(environment env, asio::any_io_executor executor)
    : loop_pump(std::move(env), std::move(executor)),
      drainable_(executor_, side_loop::for_io_of(executor_)) {}

timer_queue& joinable_loop::timers() const {
  if (env_.simulation() != nullptr) return *env_.simulation();
  return loop_state::of(executor_).timers(loop_);
}

void joinable_loop::launch(task<void> work, const std::stop_token& stop, job done,
                           values_ptr values) const {
  auto on_end = [done = std::move(done),
                 keeps_loop_running = asio::prefer(
                     executor_, asio::execution::outstanding_work.tracked)] { done(); };
  make_recycled<async_host>(drainable_, stop, inheritance{.values = std::move(values)})
      ->launch(hosted(with_environment(env_, std::move(work)), std::move(on_end)));
}

bool joinable_loop::wait_until(const std::function<bool()>& is_done, time_span limit) const {
  return pump_until(is_done, limit, &drainable_);
}

}  // namespace holdfast::detail
