#pragma once

#include <holdfast/runtime/side_loop.hpp>

namespace holdfast::detail {

side_loop::side_loop(asio::execution_context& owner) : service(owner) {
  keep_running(loop_);
  thread_ = std::thread([this] { loop_.run(); });
}

// When two threads make one at once, Asio destroys the loser with no shutdown.
side_loop::~side_loop() { side_loop::shutdown(); }

asio::io_context& side_loop::for_io_of(const asio::any_io_executor& executor) {
  if (asio::io_context* const own = executor_facts::of(executor).loop) return *own;
  asio::execution_context& owner = asio::query(executor, asio::execution::context);
  if (executor_facts::of(executor).is_detoured) return static_cast<asio::io_context&>(owner);
  return asio::use_service<side_loop>(owner).loop_;
}

void side_loop::shutdown() {
  if (!thread_.joinable()) return;
  loop_.stop();
  thread_.join();
  loop_.shutdown();
}

}  // namespace holdfast::detail
