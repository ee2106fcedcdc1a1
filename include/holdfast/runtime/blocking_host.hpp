// Runs a task on the calling thread, which sleeps whenever the task waits.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/sync_wait.hpp>
#include <holdfast/runtime/asio_host.hpp>
#include <holdfast/runtime/background.hpp>

#include <condition_variable>

namespace holdfast {

namespace detail {

class blocking_host final : public asio_host, public recycled {
 public:
  explicit blocking_host(const std::stop_token& stop);

  void prepare_to_join() override {}

  void join_in_place(const environment&, const std::function<bool()>& is_done) override;
  void post(event& ready) noexcept override;
  void post_chore(const environment& env, job chore) override;
  asio::any_io_executor executor(const environment& env) override;
  const asio::any_io_executor& serial_executor(const environment& env, bool) override;
  void adopt(const environment& env) override;

 private:
  friend blocked_thread;

  // How often a call on virtual time looks for progress made by real threads or sockets.
  static constexpr std::chrono::microseconds simulation_poll{200};

  timer_queue& real_timers() override { return library_timers(); }

  void finish() noexcept;
  void serve_one(std::unique_lock<std::mutex>& lock);

  brief_mutex mutex_;
  std::condition_variable changed_;
  intrusive_list<event> ready_;
  environment driven_;
  bool is_finished_ = false;
  std::optional<asio::any_io_executor> serial_;  // Guarded by lazy_mutex.
};

}  // namespace detail

}  // namespace holdfast
