// The thread on which all RedisStores do their I/O, and a timer for it.
#pragma once

#include <holdfast/per_process.hpp>
#include <holdfast/time_span.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/core/noncopyable.hpp>

#include <thread>

namespace holdfast::redis_detail {

using steady = std::chrono::steady_clock;

/// Apart from the library's loop, so that no user's coroutine can make Redis seem slow. It is never
/// destroyed, since a store may be in use while the process exits.
inline asio::io_context& redis_loop() {
  struct running_loop {
    ~running_loop() { loop.stop(); }

    asio::io_context loop{};
    asio::executor_work_guard<asio::io_context::executor_type> stays_open{loop.get_executor()};
    std::jthread thread{[this] { loop.run(); }};
  };
  static auto& shared = *new per_process<running_loop>([] { return running_loop(); });
  return shared.get().loop;
}

/// Every job goes through here, so that Asio is instantiated once.
inline void post_job(asio::io_context& loop, std::function<void()> job) {
  asio::post(loop, std::move(job));
}

/// Calls a function by the earliest time that it has been asked for. For the loop's thread alone.
class redis_alarm : boost::noncopyable {
 public:
  redis_alarm(asio::io_context& loop, std::function<void()> on_due)
      : timer_(loop), on_due_(std::move(on_due)) {}

  void ring_by(time_point time) {
    if (time >= due_ || !self_) return;
    timer_.expires_at(due_ = time);
    timer_.async_wait([weak = std::weak_ptr(self_)](const boost::system::error_code& cancelled) {
      const auto self = weak.lock();
      if (cancelled || !self) return;
      (*self)->due_ = time_point::max();
      (*self)->on_due_();
    });
  }

  /// For good.
  void stop() {
    timer_.cancel();
    self_.reset();
  }

 private:
  asio::steady_timer timer_;
  const std::function<void()> on_due_;
  time_point due_ = time_point::max();
  std::shared_ptr<redis_alarm*> self_ = std::make_shared<redis_alarm*>(this);
};

}  // namespace holdfast::redis_detail
