#pragma once

#include <holdfast/runtime/timer_service.hpp>

namespace holdfast::detail {

timer_service::timer_service(asio::io_context& loop)
    : service(loop), loop_(loop.get_executor()), alarm_(std::in_place, loop_) {}

timer_service& timer_service::of(asio::io_context& loop) {
  return asio::use_service<timer_service>(loop);
}

void timer_service::arm() {
  if (!alarm_ || next_due() >= armed_for_) return;
  alarm_->expires_at(next_due());
  alarm_->async_wait([this](const boost::system::error_code& error) {
    if (!error) on_alarm();
  });
  armed_for_ = next_due();
}

void timer_service::on_alarm() noexcept {
  const std::lock_guard lock(mutex_);
  count_as_work(true);  // The loop takes one off when this returns.
  armed_for_ = time_point::max();
  fire_until(real_clock::now_for_timers());
  arm();
}

void timer_service::count_as_work(bool counts) noexcept {
  if (!alarm_ || std::exchange(counts_as_work_, counts) == counts) return;
  counts ? loop_.on_work_started() : loop_.on_work_finished();
}

void timer_service::added(const timer&) {
  count_as_work(true);
  arm();
}

void timer_service::removed(const timer&) noexcept {
  if (next_due() == time_point::max() && armed_for_ != time_point::max()) count_as_work(false);
}

void timer_service::shutdown() {
  const std::lock_guard lock(mutex_);
  alarm_.reset();
}

}  // namespace holdfast::detail
