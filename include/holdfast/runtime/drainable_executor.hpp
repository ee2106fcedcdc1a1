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
  bool has_ever_run() const noexcept { return queue_->runner != std::thread::id(); }

  /// Runs the waiting handlers on this thread, which must be one that may. False if there were
  /// none.
  bool drain_here() const {
    bool has_run = false;
    while (queue_->run_one()) has_run = true;
    return has_run;
  }

  /// Grows with each handler that starts.
  std::size_t progress() const {
    const std::lock_guard lock(queue_->mutex);
    return queue_->popped;
  }

  /// Counts an Asio coroutine that runs on it, for as long as the result lives.
  std::shared_ptr<void> count_awaitable() const noexcept { return queue_->awaitables; }
  bool has_awaitables() const noexcept { return queue_->awaitables.use_count() > 1; }

  /// From now on it destroys its handlers, and does not keep the other executor's loop running.
  /// False, with nothing changed, while one of them runs.
  bool close() const {
    std::deque<std::unique_ptr<entry>> dropped;
    std::shared_ptr<work> held;
    const std::lock_guard lock(queue_->mutex);
    if (queue_->running != 0) return false;
    queue_->is_closed = true;
    dropped.swap(queue_->handlers);
    held = queue_->outstanding.lock();
    if (held) held->on_inner = {};
    return true;
  }

  template <std::invocable Handler>
  void execute(Handler handler) const {
    std::unique_ptr<entry> given = std::make_unique<entry_of<Handler>>(std::move(handler));
    {
      const std::lock_guard lock(queue_->mutex);
      if (queue_->is_closed) return;
      queue_->handlers.push_back(std::move(given));
    }
    post_to(queue_->inner, turn(queue_));
  }

  /// Its I/O may be on another loop, and must still count as work for the other executor's.
  drainable_executor require(asio::execution::outstanding_work_t::tracked_t) const {
    const std::lock_guard lock(queue_->mutex);
    if (queue_->is_closed) return *this;
    std::shared_ptr<work> held = queue_->outstanding.lock();
    if (!held) {
      held = std::make_shared<work>(
          work{queue_->shared_from_this(),
               asio::prefer(queue_->inner, asio::execution::outstanding_work.tracked)});
      queue_->outstanding = held;
    }
    drainable_executor tracked = *this;
    tracked.queue_ = std::shared_ptr<queue>(held, queue_.get());
    return tracked;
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
  };

  template <class Handler>
  struct entry_of final : entry {
    explicit entry_of(Handler given) : handler(std::move(given)) {}
    void run() override { handler(); }
    Handler handler;
  };

  struct queue;

  struct work {
    std::shared_ptr<queue> of;
    asio::any_io_executor on_inner;
  };

  struct queue : std::enable_shared_from_this<queue> {
    queue(asio::any_io_executor on, asio::io_context& for_io) : inner(std::move(on)), io(for_io) {}

    std::unique_ptr<entry> pop(bool is_to_run) {
      const std::lock_guard lock(mutex);
      if (handlers.empty()) return nullptr;
      std::unique_ptr<entry> first = std::move(handlers.front());
      handlers.pop_front();
      ++popped;
      if (is_to_run) ++running;
      return first;
    }

    bool run_one() {
      const std::unique_ptr<entry> next = pop(true);
      if (!next) return false;
      const std::unique_ptr<queue, void (*)(queue*)> until_ended(
          this, [](queue* self) { --self->running; });
      next->run();
      return true;
    }

    const asio::any_io_executor inner;
    asio::io_context& io;
    std::atomic<std::thread::id> runner;
    std::atomic<int> running{0};
    const std::shared_ptr<void> awaitables = std::make_shared<char>();
    std::mutex mutex;  // Guards the rest.
    std::deque<std::unique_ptr<entry>> handlers;
    std::size_t popped = 0;
    std::weak_ptr<work> outstanding;
    bool is_closed = false;
  };

  /// Runs one handler; or destroys one, if the context destroys it instead.
  struct turn {
    explicit turn(std::shared_ptr<queue> of) noexcept : waiting(std::move(of)) {}
    turn(turn&&) noexcept = default;
    ~turn() {
      if (waiting) waiting->pop(false);
    }

    void operator()() {
      waiting->runner.store(std::this_thread::get_id(), std::memory_order_relaxed);
      std::exchange(waiting, nullptr)->run_one();
    }

    std::shared_ptr<queue> waiting;
  };

  std::shared_ptr<queue> queue_;
};

}  // namespace holdfast::detail
