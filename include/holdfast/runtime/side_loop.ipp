#pragma once

#include <holdfast/runtime/asio_host.hpp>
#include <holdfast/runtime/side_loop.hpp>
#include <holdfast/task.hpp>

namespace holdfast::detail {

side_loop::side_loop(asio::execution_context& owner) : service(owner) {
  keep_running(*loop_);
  start();
}

// When two threads make one at once, Asio destroys the loser with no shutdown.
side_loop::~side_loop() {
  side_loop::shutdown();
  if (loop_->runs_in->is_inherited()) leave_to_parent(loop_);
}

side_loop::loop_type& side_loop::of(const asio::any_io_executor& executor) {
  asio::execution_context& owner = asio::query(executor, asio::execution::context);
  if (executor_facts::of(executor).has_side_loop) return static_cast<loop_type&>(owner);
  return *asio::use_service<side_loop>(owner).loop_;
}

asio::io_context& side_loop::for_io_of(const asio::any_io_executor& executor) {
  const executor_facts facts = executor_facts::of(executor);
  return facts.loop != nullptr && !facts.has_side_loop ? *facts.loop : of(executor);
}

void side_loop::start() {
  loop_->thread = std::thread([&loop = *loop_] { loop.run(); });
}

void side_loop::shutdown() {
  if (!loop_->thread.joinable() || loop_->runs_in->is_inherited()) return;
  loop_->stop();
  loop_->thread.join();
  loop_->shutdown();
}

void side_loop::notify_fork(asio::execution_context::fork_event event) {
  if (event == asio::execution_context::fork_prepare) {
    if (!loop_->thread.joinable() || loop_->runs_in->is_inherited()) return;
    loop_->stop();
    loop_->thread.join();
    loop_->notify_fork(event);
  } else if (!loop_->thread.joinable()) {
    *loop_->runs_in = process_mark();
    loop_->notify_fork(event);
    loop_->restart();
    start();
  }
}

}  // namespace holdfast::detail

boost::asio::io_context& holdfast::io_loop_of(const context& ctx) {
  if (ctx.env().simulation() != nullptr) return detail::library_loop();
  return detail::side_loop::for_io_of(detail::asio_host::of(ctx).executor(ctx.env()));
}
