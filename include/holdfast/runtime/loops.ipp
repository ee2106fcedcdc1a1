#pragma once

#include <holdfast/runtime/loops.hpp>

namespace holdfast::detail {

void post_job(asio::io_context& loop, job work) {
  asio::require(loop.get_executor(), asio::execution::blocking.never).execute(std::move(work));
}

// A strand over the concrete executor fits inside any_io_executor, so using it allocates nothing.
asio::any_io_executor strand_over(const asio::any_io_executor& executor) {
  using io_executor = asio::io_context::executor_type;
  if (executor.target_type() != typeid(io_executor)) return asio::make_strand(executor);
  return asio::make_strand(*executor.target<io_executor>());
}

loop_thread::loop_thread() {
  keep_running(loop);
  std::thread([this] { loop.run(); }).detach();
}

asio::io_context& library_loop() {
  loop_thread& shared = process_wide<loop_thread>::get();
  return shared.loop;
}

asio::io_context& background_loop(const environment& env) {
  auto* const simulated = static_cast<simulation_with_loop*>(env.simulation());
  return simulated != nullptr ? simulated->loop() : library_loop();
}

}  // namespace holdfast::detail
