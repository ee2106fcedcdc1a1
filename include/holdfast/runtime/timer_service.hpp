// Drives an execution context's timer queue with one Asio timer.
#pragma once

#include <holdfast/base/config.hpp>
#include <holdfast/base/real_clock.hpp>
#include <holdfast/core/timer_queue.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/system_executor.hpp>

#include <optional>

namespace holdfast::detail {

class timer_service final : public asio::execution_context::service, public timer_queue {
 public:
  using key_type = timer_service;
  static inline asio::execution_context::id id;

  explicit timer_service(asio::execution_context& owner) : service(owner) {}

  static timer_service& of(const asio::any_io_executor& executor) {
    auto& self = asio::use_service<timer_service>(asio::query(executor, asio::execution::context));
    const std::lock_guard lock(self.mutex_);
    if (!self.alarm_) {
      self.alarm_.emplace(asio::prefer(executor, asio::execution::outstanding_work.untracked));
    }
    return self;
  }

  /// For a context that runs for ever: leaving the alarm set saves two system calls a deadline.
  void stay_armed_when_empty() noexcept { stays_armed_ = true; }

 private:
  struct on_alarm {
    // Runs in place, not on the executor that happened to come first: that may be a busy strand.
    using executor_type = asio::system_executor;
    static executor_type get_executor() noexcept { return {}; }

    void operator()(const boost::system::error_code& error) const {
      if (error) return;
      const std::lock_guard lock(self->mutex_);
      self->fire_until(real_clock::now_for_timers());
      self->armed_for_ = time_point::max();
      self->arm();
    }

    timer_service* self;
  };

  void arm() {
    if (!alarm_ || next_due() >= armed_for_) return;
    alarm_->expires_at(next_due());
    alarm_->async_wait(on_alarm{this});
    armed_for_ = next_due();
  }

  void added(const timer&) override { arm(); }

  void removed(const timer&) noexcept override {
    if (stays_armed_ || !alarm_ || next_due() != time_point::max()) return;
    alarm_->cancel();  // Or the pending wait would keep io_context::run from returning.
    armed_for_ = time_point::max();
  }

  void shutdown() override {
    const std::lock_guard lock(mutex_);
    alarm_.reset();
  }

  std::optional<asio::steady_timer> alarm_;
  time_point armed_for_ = time_point::max();
  bool stays_armed_ = false;
};

}  // namespace holdfast::detail
