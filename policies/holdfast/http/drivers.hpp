// A client's handles and connections in one process.
#pragma once

#include <holdfast/http/loop_driver.hpp>
#include <holdfast/http/thread_driver.hpp>

namespace holdfast::http::detail {

/// Objects that are dear to make, kept for the next user. The latest to come back goes out first.
template <class T, std::size_t most>
class spares {
 public:
  template <class... Args>
    requires std::constructible_from<T, const Args&...>
  process_ptr<T> take(const Args&... args) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) return lock.unlock(), process_ptr<T>(new T(args...));
    process_ptr<T> taken = std::move(idle_.back());
    idle_.pop_back();
    return taken;
  }

  void give_back(process_ptr<T> used) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() < most) idle_.push_back(std::move(used));
  }

 private:
  std::mutex mutex_;
  std::vector<process_ptr<T>> idle_;
};

/// Thread-safe.
class drivers {
 public:
  /// Gives the driver that has taken it. libcurl cannot be told to pass over one connection, so an
  /// origin whose connection is silent uses the loop's next driver for the time being.
  std::shared_ptr<loop_driver> start_on(asio::io_context& loop, transfer& work) {
    for (std::size_t rank = 0;; ++rank) {
      std::shared_ptr<loop_driver> driver = driver_on(loop, rank);
      if (driver->try_add(work, rank + 1 == most_on_a_loop)) return driver;
    }
  }

  spares<transfer, 256> transfers;
  spares<thread_driver, 64> on_threads;

 private:
  static constexpr std::size_t most_on_a_loop = 4;

  std::shared_ptr<loop_driver> driver_on(asio::io_context& loop, std::size_t rank) {
    const std::lock_guard lock(mutex_);
    for (const auto& each : on_loops_) {
      if (each->loop() == &loop && rank-- == 0) return each;
    }
    std::erase_if(on_loops_, [](const auto& each) { return each->loop() == nullptr; });
    return on_loops_.emplace_back(loop_drivers::make(loop));
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<loop_driver>> on_loops_;
};

}  // namespace holdfast::http::detail
