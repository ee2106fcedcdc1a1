// Drives an io_context's timer queue with one Asio timer.
#pragma once

#include <holdfast/base/real_clock.hpp>
#include <holdfast/core/timer_queue.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include <optional>

namespace holdfast::detail {

/// The alarm stays set when the queue empties, which saves two system calls a deadline. It then
/// ceases to count as the loop's work, so that `run` returns.
class timer_service final : public asio::execution_context::service, public timer_queue {
 public:
  using key_type = timer_service;
  static inline asio::execution_context::id id;

  explicit timer_service(asio::io_context& loop);

  static timer_service& of(asio::io_context& loop);

 private:
  void arm();
  void on_alarm() noexcept;
  void count_as_work(bool counts) noexcept;

  void added(const timer&) override;
  void removed(const timer&) noexcept override;
  void shutdown() override;

  const asio::io_context::executor_type loop_;
  std::optional<asio::steady_timer::rebind_executor<asio::io_context::executor_type>::other> alarm_;
  time_point armed_for_ = time_point::max();
  bool counts_as_work_ = true;
};

}  // namespace holdfast::detail
