// Calls a function on the Redis thread, by the earliest time that it has been asked for.
#pragma once

#include <holdfast/runtime/loops.hpp>
#include <holdfast/runtime/timer_service.hpp>

namespace holdfast::detail {

/// For the loop's thread alone.
class redis_alarm : pinned {
 public:
  redis_alarm(asio::io_context& loop, job on_due)
      : loop_(loop), on_due_(std::make_shared<job>([this, on_due = std::move(on_due)] {
          due_ = time_point::max();
          on_due();
        })) {}

  void ring_by(time_point time) {
    if (time >= due_ || !on_due_) return;
    due_ = time;
    timer_.emplace(timer_service::of(loop_), time, timer_kind::chore,
                   callback::to<&redis_alarm::post>(*this));
  }

  /// For good.
  void stop() noexcept {
    timer_.reset();
    on_due_.reset();
  }

 private:
  void post() noexcept {
    post_job(loop_, [weak = std::weak_ptr(on_due_)] {
      if (const auto on_due = weak.lock()) (*on_due)();
    });
  }

  asio::io_context& loop_;
  std::shared_ptr<job> on_due_;
  time_point due_ = time_point::max();
  std::optional<timer> timer_;
};

}  // namespace holdfast::detail
