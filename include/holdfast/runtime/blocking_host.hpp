// Runs a task on the calling thread, which sleeps whenever the task waits.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/task.hpp>
#include <holdfast/runtime/asio_host.hpp>
#include <holdfast/runtime/background.hpp>

#include <condition_variable>

namespace holdfast {

namespace detail {

class blocking_host final : public asio_host {
 public:
  explicit blocking_host(const std::stop_token& stop);

  template <class T>
  T run(task<T> work) {
    if (!driver::start(work, root(), callback::to<&blocking_host::finish>(*this))) {
      join_in_place(driven_, [this] { return is_finished_; });
    }
    return work.await_resume();
  }

  void prepare_to_join() override {}

  void join_in_place(const environment&, const std::function<bool()>& is_done) override;
  void post(event& ready) noexcept override;
  void post_chore(const environment& env, job chore) override;
  asio::any_io_executor executor(const environment& env) override;
  const asio::any_io_executor& serial_executor(const environment& env, bool) override;
  void adopt(const environment& env) override;

 private:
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

/// Runs `work` on this thread, and gives its value or rethrows its exception.
template <class T>
T sync_wait(task<T> work, const std::stop_token& stop = {}) {
  return detail::blocking_host(stop).run(std::move(work));
}

}  // namespace holdfast
