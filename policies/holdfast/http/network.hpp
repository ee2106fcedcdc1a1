// A client's handles and connections, and the choice of what drives each hop.
#pragma once

#include <holdfast/http/loop_driver.hpp>
#include <holdfast/http/silence_watch.hpp>
#include <holdfast/http/thread_driver.hpp>
#include <holdfast/kit/virtual_time_hold.hpp>
#include <holdfast/runtime/io_loop.hpp>

namespace holdfast::http::detail {

/// Objects that are dear to make, kept for the next user. The latest to come back goes out first.
template <class T, std::size_t most>
class spares {
 public:
  template <class... Args>
    requires std::constructible_from<T, const Args&...>
  std::unique_ptr<T> take(const Args&... args) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) return lock.unlock(), std::make_unique<T>(args...);
    std::unique_ptr<T> taken = std::move(idle_.back());
    idle_.pop_back();
    return taken;
  }

  void give_back(std::unique_ptr<T> used) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() < most) idle_.push_back(std::move(used));
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

/// Thread-safe. Each call keeps it alive, so nothing is in flight when it goes.
class network : holdfast::detail::pinned {
 public:
  network(const client_options& given, environment on)
      : options(checked(given)), env(std::move(on)) {
    [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  }

  /// With `may_block` the task has its thread to itself.
  task<result<response>> fetch(const hop& next, bool may_block) {
    if (options.transport) return ask_transport(next);
    return ask_server(next, may_block);
  }

  const client_options options;
  const environment env;  ///< The client's.

 private:
  /// However the task leaves, libcurl lets go of what it has borrowed from it.
  struct driven : holdfast::detail::pinned {
    driven(std::shared_ptr<loop_driver> by, transfer& what) : driver(std::move(by)), work(what) {}
    ~driven() { driver->remove(work); }

    const std::shared_ptr<loop_driver> driver;
    transfer& work;
  };

  task<result<response>> ask_server(const hop& next, bool may_block) {
    context& ctx = co_await current_context();
    const virtual_time_hold hold(ctx.env());
    std::unique_ptr<transfer> work = transfers_.take(options);
    work->prepare(next);
    if (may_block && !ctx.may_overlap()) {
      std::unique_ptr<thread_driver> driver = on_threads_.take();
      driver->run(*work, ctx);
      on_threads_.give_back(std::move(driver));
    } else {
      const driven running(driver_on(io_loop_of(ctx)), *work);
      running.driver->add(*work);
      co_await work->wait();
    }
    if (next.where.is_secure()) {
      if (work->was_answered()) silence_.note_answer(next.where);
      if (work->met_silence() && silence_.note_silence(next.where, time_point::clock::now()))
        renew_connections();
    }
    result<response> outcome = work->take_outcome(ctx);
    // A handle remembers a password, and what a failure has left half done.
    if (outcome && !next.where.has_user()) transfers_.give_back(std::move(work));
    co_return outcome;
  }

  task<result<response>> ask_transport(const hop& next) const {
    const request asked = next.as_request();
    result<response> outcome = co_await options.transport(asked);
    if (outcome && outcome->body.size() > options.max_body_size)
      co_return failed(errc::too_large, next.shown(), "its body is beyond max_body_size");
    co_return outcome;
  }

  // libcurl cannot retire one connection. The transfers in flight keep theirs until they end.
  void renew_connections() {
    on_threads_.clear();
    std::vector<std::shared_ptr<loop_driver>> retired;
    const std::lock_guard lock(mutex_);
    retired.swap(on_loops_);
  }

  std::shared_ptr<loop_driver> driver_on(asio::io_context& loop) {
    const std::lock_guard lock(mutex_);
    for (const auto& each : on_loops_) {
      if (each->loop() == &loop) return each;
    }
    std::erase_if(on_loops_, [](const auto& each) { return each->loop() == nullptr; });
    return on_loops_.emplace_back(loop_drivers::make(loop));
  }

  silence_watch silence_;
  spares<transfer, 256> transfers_;
  spares<thread_driver, 64> on_threads_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<loop_driver>> on_loops_;
};

}  // namespace holdfast::http::detail
