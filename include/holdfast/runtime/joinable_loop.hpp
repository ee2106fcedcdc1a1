// An executor's loop, as used by work that a destructor must wait for.
//
// That destructor may run on the very thread or strand that the work needs in order to end. So the
// work's handlers pass through a queue that the destructor can drain, and it runs the loop as well.
#pragma once

#include <holdfast/runtime/drainable_executor.hpp>
#include <holdfast/runtime/hosts.hpp>

#include <thread>

namespace holdfast::detail {

class joinable_loop : pinned {
 public:
  joinable_loop(environment env, asio::any_io_executor executor)
      : env_(std::move(env)), executor_(std::move(executor)), drainable_(std::in_place, executor_) {
    shutdown_notice::of(executor_);
  }

  const drainable_executor& executor() const noexcept { return drainable_; }

  timer_queue& timers() const {
    if (env_.simulation() != nullptr) return *env_.simulation();
    return timer_service::of(executor_);
  }

  /// Starts `work` on this loop and its clock. `done` is called once its frames are gone, and is
  /// destroyed uncalled if the execution context goes first.
  template <std::invocable Done>
  void launch(task<void> work, const std::stop_token& stop, Done done) const {
    auto on_end = [done = std::move(done),
                   keeps_loop_running = asio::prefer(
                       executor_, asio::execution::outstanding_work.tracked)](task<void> ended) {
      {
        const task<void> frames = std::move(ended);
      }
      done();
    };
    make_recycled<async_host_of<void, decltype(on_end)>>(
        drainable_, stop, inheritance(), with_environment(env_, std::move(work)), std::move(on_end))
        ->launch({});
  }

  bool has_stopped() const { return shutdown_notice::of(executor_).has_come || loop().stopped(); }

  /// Expires once the loop has come round to a handler that is queued now.
  std::weak_ptr<void> probe() const {
    auto token = std::make_shared<char>();
    post_to(executor_, [token] {});
    return token;
  }

  /// False if the loop stops first, or `limit` passes in real time.
  template <std::predicate IsDone>
  bool wait_until(IsDone is_done, time_span limit = forever) const {
    constexpr std::chrono::microseconds patience{200};
    const time_point end = later(real_clock::now(), limit);
    const lineage::thread_mark other_handlers(nullptr);
    while (!is_done()) {
      if (has_stopped() || real_clock::passed(end)) return is_done();
      const bool is_on_loop = loop().can_dispatch();
      if (is_on_loop) drainable_.drain();
      if (is_done() || (env_.simulation() != nullptr && env_.simulation()->step())) continue;
      if (!is_on_loop || !nested_poll::run_one(loop())) std::this_thread::sleep_for(patience);
    }
    return true;
  }

 private:
  struct nested_poll : asio::detail::thread_context {
    // A loop for one thread counts what a handler posts only when that handler returns. Running
    // those from inside it would bring the count to zero, and stop the loop.
    static bool run_one(asio::detail::io_context_impl& loop) {
      auto& outer =
          *static_cast<asio::detail::scheduler_thread_info*>(thread_call_stack::contains(&loop));
      for (; outer.private_outstanding_work > 0; --outer.private_outstanding_work) {
        loop.work_started();
      }
      boost::system::error_code ignored;
      return loop.poll_one(ignored) != 0;
    }
  };

  struct shutdown_notice final : asio::execution_context::service {
    using key_type = shutdown_notice;
    static inline asio::execution_context::id id;

    explicit shutdown_notice(asio::execution_context& owner) : service(owner) {}

    // Services shut down newest first, so those that hold coroutines are made before this one.
    static shutdown_notice& of(const asio::any_io_executor& executor) {
      asio::execution_context& owner = asio::query(executor, asio::execution::context);
      if (!asio::has_service<shutdown_notice>(owner)) {
        timer_service::of(executor);
        strand_over(executor);
      }
      return asio::use_service<shutdown_notice>(owner);
    }

    void shutdown() override { has_come = true; }

    std::atomic<bool> has_come{false};
  };

  // What io_context and thread_pool both run on. Asio has no public way to it from an executor.
  asio::detail::io_context_impl& loop() const {
    return asio::use_service<asio::detail::io_context_impl>(
        asio::query(executor_, asio::execution::context));
  }

  const environment env_;
  const asio::any_io_executor executor_;
  const drainable_executor drainable_;
};

}  // namespace holdfast::detail
