// An executor whose waiting handlers can be run early.
#pragma once

#include <holdfast/runtime/loops.hpp>

#include <deque>

namespace holdfast::detail {

/// Runs its handlers on another executor, in order, and never in place. I/O objects that are made
/// on it use `io`: see side_loop.hpp.
class drainable_executor {
 public:
  drainable_executor(asio::any_io_executor inner, asio::io_context& io)
      : queue_(std::make_shared<queue>(std::move(inner), io)) {}

  const asio::any_io_executor& inner() const noexcept { return queue_->inner; }

  /// Whether the other executor ran the latest of them on this thread.
  bool has_run_here() const noexcept { return queue_->runner == std::this_thread::get_id(); }

  /// Runs the waiting handlers now, if this thread may run the other executor's.
  void drain() const {
    asio::prefer(queue_->inner, asio::execution::blocking.possibly).execute([waiting = queue_] {
      while (const auto next = waiting->pop()) next->run();
    });
  }

  /// Runs the waiting handlers on this thread, whichever it is. False if there were none.
  bool drain_here() const {
    const std::size_t before = progress();
    while (const auto next = queue_->pop()) next->run();
    return progress() != before;
  }

  /// Grows with each handler that starts.
  std::size_t progress() const {
    const std::lock_guard lock(queue_->mutex);
    return queue_->popped;
  }

  /// Whether none of its handlers is waiting or running.
  bool is_idle() const noexcept { return queue_->unfinished.use_count() == 1; }

  template <std::invocable Handler>
  void execute(Handler handler) const {
    {
      const std::lock_guard lock(queue_->mutex);
      queue_->handlers.push_back(std::make_unique<entry_of<Handler>>(std::move(handler)));
      queue_->handlers.back()->counted = queue_->unfinished;
    }
    post_to(queue_->inner, turn(queue_));
  }

  asio::execution_context& query(asio::execution::context_t) const noexcept { return queue_->io; }
  static constexpr auto query(asio::execution::blocking_t) noexcept {
    return asio::execution::blocking.never;
  }
  friend bool operator==(const drainable_executor&, const drainable_executor&) = default;

 private:
  struct entry {
    virtual ~entry() = default;
    virtual void run() = 0;
    std::shared_ptr<void> counted;
  };

  template <class Handler>
  struct entry_of final : entry {
    explicit entry_of(Handler given) : handler(std::move(given)) {}
    void run() override { handler(); }
    Handler handler;
  };

  struct queue {
    queue(asio::any_io_executor on, asio::io_context& for_io) : inner(std::move(on)), io(for_io) {}

    std::unique_ptr<entry> pop() {
      const std::lock_guard lock(mutex);
      if (handlers.empty()) return nullptr;
      std::unique_ptr<entry> first = std::move(handlers.front());
      handlers.pop_front();
      ++popped;
      return first;
    }

    const asio::any_io_executor inner;
    asio::io_context& io;
    std::atomic<std::thread::id> runner;
    std::mutex mutex;
    std::deque<std::unique_ptr<entry>> handlers;
    std::size_t popped = 0;
    const std::shared_ptr<void> unfinished = std::make_shared<char>();
  };

  /// Runs one handler; or destroys one, if the context destroys it instead.
  struct turn {
    explicit turn(std::shared_ptr<queue> of) noexcept : waiting(std::move(of)) {}
    turn(turn&&) noexcept = default;
    ~turn() {
      if (waiting) waiting->pop();
    }

    void operator()() {
      waiting->runner.store(std::this_thread::get_id(), std::memory_order_relaxed);
      if (const auto next = std::exchange(waiting, nullptr)->pop()) next->run();
    }

    std::shared_ptr<queue> waiting;
  };

  std::shared_ptr<queue> queue_;
};

}  // namespace holdfast::detail
