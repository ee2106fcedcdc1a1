// Runs a task on an Asio executor.
//
// The execution context owns the host until the task ends, and ends it at shutdown otherwise.
// A pending awaitable shares that ownership, so its frames die before the ones they borrow from.
#pragma once

#include <holdfast/core/in_place_budget.hpp>
#include <holdfast/runtime/asio_host.hpp>
#include <holdfast/runtime/executor_facts.hpp>
#include <holdfast/runtime/hosted_task.hpp>
#include <holdfast/runtime/loop_state.hpp>

#include <boost/asio/cancellation_signal.hpp>

namespace holdfast::detail {

struct as_nothing {
  static std::tuple<> arguments(task<void>) noexcept { return {}; }
};

/// Calls `done()` once the frames of `work` are gone, whatever its outcome.
template <std::invocable Done>
hosted_ptr hosted(task<void> work, Done done) {
  return hosted_task_of<as_nothing, task<void>, Done, frame_allocator<char>>::make(
      std::move(work), std::move(done), {});
}

class async_host final : public asio_host,
                         listed_call,
                         public std::enable_shared_from_this<async_host> {
 public:
  async_host(asio::any_io_executor&& executor, const std::stop_token& stop,
             inheritance&& inherited);
  ~async_host();

  /// For a handler that has `slot`, and obeys `stop`.
  static std::shared_ptr<async_host> for_caller(asio::any_io_executor&& executor,
                                                const std::stop_token& stop,
                                                asio::cancellation_slot slot);

  /// Starts the task on the executor: in place if this thread is running it.
  void launch(hosted_ptr work);

  // A caller that `is_here` may start its task itself. If that ends at once it may simply drop
  // the task and the host, which the execution context has then never heard of.

  bool is_here() const noexcept { return facts_.is_here(); }

  /// True if it has ended.
  template <class Work>
  bool start(Work& work) noexcept {
    const starting mark(*this);
    return work.start(root(), callback::to<&async_host::finish>(*this));
  }

  /// Takes over a task that `start` has begun.
  void take_over(hosted_ptr work, bool has_ended);

 private:
  struct on_cancellation;
  struct detour;

  void post(event& ready) noexcept override;
  void hand_back(event& ready) override;
  void post_chore(const environment& env, job chore) override;
  void prepare_to_join() override;
  void join_in_place(const environment& env, const std::function<bool()>& is_done) override;
  asio::any_io_executor executor(const environment&) override;
  const asio::any_io_executor& serial_executor(const environment&, bool is_owned) override;
  void close() noexcept override;

  std::shared_ptr<void> keep_alive() override;
  timer_queue& real_timers() override;
  void adopt(const environment&) override {}

  /// The host that this thread is resuming, until its task ends.
  HOLDFAST_PER_THREAD static async_host*& resuming() noexcept {
    thread_local constinit async_host* current = nullptr;
    return current;
  }

  /// Hides the outer host, which may be gone: this one could have its address.
  struct starting : detail::pinned {
    explicit starting(async_host& self) : inside(inner::hold(self.root())) {}
    ~starting() { resuming() = outer; }

    const resource_hold::thread_mark inside;
    async_host* const outer = std::exchange(resuming(), nullptr);
  };

  bool enlist(hosted_ptr work);
  void queue(const asio::any_io_executor& on, event* ready);
  void go_on(event& ready);
  void finish() noexcept;
  void end();

  const asio::any_io_executor executor_;
  asio::any_io_executor counts_as_work_;
  asio::any_io_executor strand_;  // Guarded by lazy_mutex.
  const executor_facts facts_;
  loop_state& loop_;
  brief_mutex post_mutex_;
  std::shared_ptr<detour> detour_;  // Set under both mutexes.
  std::atomic<bool> has_detour_{false};
  std::atomic<bool> has_arrived_{false};
  std::atomic<bool> keeps_off_strand_{false};
  bool is_closed_ = false;
  hosted_ptr work_;  // Last, so that its frames go first.
};

}  // namespace holdfast::detail
