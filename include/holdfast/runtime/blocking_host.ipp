#pragma once

#include <holdfast/runtime/blocking_host.hpp>

namespace holdfast::detail {

blocked_thread::blocked_thread(const std::stop_token& stop) : host_(new blocking_host(stop)) {}

blocked_thread::~blocked_thread() { delete host_; }

context& blocked_thread::root() const noexcept { return host_->root(); }

callback blocked_thread::waker() const noexcept {
  return callback::to<&blocking_host::finish>(*host_);
}

void blocked_thread::wait() const {
  host_->join_in_place(host_->driven_, [this] { return host_->is_finished_; });
}

blocking_host::blocking_host(const std::stop_token& stop)
    : asio_host(true, stop,
                {resource_hold::share(resource_hold::of_this_thread()),
                 function_mark::deadline_for(stop), function_mark::values()}) {}

void blocking_host::join_in_place(const environment&, const std::function<bool()>& is_done) {
  std::unique_lock<std::mutex> lock(mutex_);
  while (!is_done()) serve_one(lock);
}

void blocking_host::post(event& ready) noexcept {
  const std::lock_guard lock(mutex_);
  ready_.push_back(ready);
  changed_.notify_one();
}

void blocking_host::post_chore(const environment& env, job chore) {
  background_chore(env, std::move(chore));
}

asio::any_io_executor blocking_host::executor(const environment& env) {
  return background_loop(env).get_executor();
}

// The library's loop has one thread. Virtual time's has whichever threads drive it.
const asio::any_io_executor& blocking_host::serial_executor(const environment& env, bool) {
  const std::lock_guard lock(lazy_mutex);
  if (!serial_) serial_ = env.simulation() != nullptr ? strand_over(executor(env)) : executor(env);
  return *serial_;
}

void blocking_host::adopt(const environment& env) {
  const std::lock_guard lock(mutex_);
  driven_ = env;
}

// Notifies under the lock: once that is free, the caller may return and destroy this host.
void blocking_host::finish() noexcept {
  const std::lock_guard lock(mutex_);
  is_finished_ = true;
  changed_.notify_one();
}

void blocking_host::serve_one(std::unique_lock<std::mutex>& lock) {
  const auto has_news = [this] { return is_finished_ || !ready_.empty(); };
  if (!ready_.empty()) {
    event& next = ready_.front();
    ready_.pop_front();
    lock.unlock();
    resume(next);
    lock.lock();
  } else if (simulation* simulated = driven_.simulation()) {
    lock.unlock();
    const function_mark none;
    const bool progressed = simulated->step();
    lock.lock();
    if (!progressed) changed_.wait_for(lock, simulation_poll, has_news);
  } else {
    changed_.wait(lock, has_news);
  }
}

}  // namespace holdfast::detail
