// Runs a task on the calling thread, which sleeps whenever the task waits.
#pragma once

#include <holdfast/core/task.hpp>
#include <holdfast/core/event.hpp>
#include <holdfast/runtime/root_context.hpp>

#include <condition_variable>

namespace holdfast {

namespace detail {

class blocking_host final : public host {
 public:
  explicit blocking_host(const std::stop_token& stop)
      : host(true, stop.stop_possible()),
        root_(*this, stop,
              {lineage::hold(lineage::of_this_thread()), function_mark::deadline_for(stop)}) {}

  template <class T>
  T run(task<T> work) {
    if (!work.start(root_.get(), callback::to<&blocking_host::finish>(*this))) {
      serve_until([this] { return is_finished_; });
    }
    return work.await_resume();
  }

  /// Resumes the tasks that are ready until `is_done()`, which it calls under its lock.
  template <std::predicate IsDone>
  void serve_until(IsDone is_done) {
    std::unique_lock lock(mutex_);
    while (!is_done()) serve_one(lock);
  }

  void post(event& ready) noexcept override {
    const std::lock_guard lock(mutex_);
    ready_.push_back(ready);
    changed_.notify_one();
  }

  void post_chore(const environment& env, job chore) override {
    background_chore(env, std::move(chore));
  }

  asio::any_io_executor executor(const environment& env) override {
    return background_loop(env).get_executor();
  }

  std::shared_ptr<void> keep_alive() noexcept override { return nullptr; }

  void adopt(const environment& env) override {
    const std::lock_guard lock(mutex_);
    driven_ = env;
  }

 private:
  // How often a call on virtual time looks for progress made by real threads or sockets.
  static constexpr std::chrono::microseconds simulation_poll{200};

  timer_queue& real_timers() override { return library_timers(); }

  // Notifies under the lock: once that is free, the caller may return and destroy this host.
  void finish() noexcept {
    const std::lock_guard lock(mutex_);
    is_finished_ = true;
    changed_.notify_one();
  }

  void serve_one(std::unique_lock<std::mutex>& lock) {
    const auto has_news = [this] { return is_finished_ || !ready_.empty(); };
    if (!ready_.empty()) {
      event& next = ready_.front();
      ready_.pop_front();
      lock.unlock();
      next.resume();
      lock.lock();
    } else if (simulation* simulated = driven_.simulation()) {
      lock.unlock();
      const bool progressed = simulated->step();
      lock.lock();
      if (!progressed) changed_.wait_for(lock, simulation_poll, has_news);
    } else {
      changed_.wait(lock, has_news);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  intrusive_list<event> ready_;
  environment driven_;
  bool is_finished_ = false;
  root_context root_;
};

}  // namespace detail

/// Runs `work` on this thread, and gives its value or rethrows its exception.
template <class T>
T sync_wait(task<T> work, const std::stop_token& stop = {}) {
  return detail::blocking_host(stop).run(std::move(work));
}

}  // namespace holdfast
