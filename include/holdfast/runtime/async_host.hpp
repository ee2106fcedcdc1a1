// Runs a task on an Asio executor.
//
// The execution context owns the host until the task ends, and ends it at shutdown otherwise.
// A pending awaitable shares that ownership, so its frames die before the ones they borrow from.
#pragma once

#include <holdfast/core/task.hpp>
#include <holdfast/core/event.hpp>
#include <holdfast/runtime/root_context.hpp>

#include <boost/asio/strand.hpp>

namespace holdfast::detail {

/// Queues `work` on `executor`, never running it in place.
template <std::invocable Work>
void post_to(const asio::any_io_executor& executor, Work work) {
  asio::require(executor, asio::execution::blocking.never).execute(std::move(work));
}

// A strand over the concrete executor fits inside any_io_executor, so using it allocates nothing.
inline asio::any_io_executor strand_over(const asio::any_io_executor& executor) {
  using io_executor = asio::io_context::executor_type;
  if (executor.target_type() != typeid(io_executor)) return asio::make_strand(executor);
  return asio::make_strand(*executor.target<io_executor>());
}

class async_host : public host,
                   public plain_list_hook,
                   public std::enable_shared_from_this<async_host> {
 public:
  virtual ~async_host() = default;

  /// Starts the task on the executor: in place if this thread is running it.
  void launch(asio::cancellation_slot slot) {
    // The slot is never cleared, as its owner may emit or destroy it at any time: hence weak.
    if (slot.is_connected()) slot.emplace<on_cancellation>(weak_from_this());
    if (!registry_.add(*this)) return;
    asio::prefer(executor_, asio::execution::blocking.possibly).execute([this] { start(); });
  }

  void request_stop() noexcept { root_.get().request_stop(); }

  void post(event& ready) noexcept override {
    const std::lock_guard lock(post_mutex_);
    if (!is_closed_) post_to(tasks_executor(), [this, &ready] { resume(ready); });
  }

  /// Whether its execution context is being destroyed, so that no task of it will go on.
  bool is_closed() noexcept {
    const std::lock_guard lock(post_mutex_);
    return is_closed_;
  }

  /// From now on its tasks, and what they start, run through `way`. Only the one task that it has
  /// may call this, and only once.
  void take_detour(asio::any_io_executor way) {
    detour_ = std::move(way);
    strand.reset();
  }

  /// Null if there is none.
  const asio::any_io_executor& detour() const noexcept { return detour_; }
  const asio::any_io_executor& home() const noexcept { return executor_; }

  void post_chore(const environment&, job chore) override { post_to(executor_, std::move(chore)); }
  asio::any_io_executor executor(const environment&) override { return tasks_executor(); }
  std::shared_ptr<void> keep_alive() noexcept override { return weak_from_this().lock(); }
  void adopt(const environment&) override {}

 protected:
  async_host(asio::any_io_executor executor, const std::stop_token& stop, inheritance inherited)
      : host(false, stop.stop_possible()),
        executor_(std::move(executor)),
        work_(asio::prefer(executor_, asio::execution::outstanding_work.tracked)),
        registry_(registry::of(executor_)),
        root_(*this, stop, std::move(inherited)) {}

  /// As `task::start`.
  virtual bool start_task(context& root, callback continuation) noexcept = 0;

  /// Destroys the task and calls the handler.
  virtual void complete() = 0;

 private:
  struct on_cancellation {
    explicit on_cancellation(std::weak_ptr<async_host> target) noexcept : self(std::move(target)) {}

    // Not `total`, which would promise that the operation had no effect.
    void operator()(asio::cancellation_type type) const {
      if (!(type & (asio::cancellation_type::terminal | asio::cancellation_type::partial))) return;
      if (const auto alive = self.lock()) alive->request_stop();
    }

    std::weak_ptr<async_host> self;
  };

  class registry final : public asio::execution_context::service {
   public:
    using key_type = registry;
    static inline asio::execution_context::id id;

    explicit registry(asio::execution_context& owner) : service(owner) {}

    // Services shut down newest first. The strands must go after the calls have been closed, as
    // until then another thread may be posting to one.
    static registry& of(const asio::any_io_executor& executor) {
      asio::execution_context& owner = asio::query(executor, asio::execution::context);
      if (!asio::has_service<registry>(owner)) strand_over(executor);
      return asio::use_service<registry>(owner);
    }

    bool add(async_host& call) {
      const std::lock_guard lock(mutex_);
      if (is_shut_down_) return false;
      call.self_ = call.shared_from_this();
      calls_.push_back(call);
      return true;
    }

    std::shared_ptr<async_host> remove(async_host& call) noexcept {
      const std::lock_guard lock(mutex_);
      calls_.erase(calls_.iterator_to(call));
      return std::move(call.self_);
    }

   private:
    // All are stopped before any is destroyed, so that their workers wind down side by side.
    // Destroying a call's frames joins its borrowed worker, before its handler is destroyed.
    void shutdown() override {
      {
        const std::lock_guard lock(mutex_);
        is_shut_down_ = true;
      }
      for (async_host& call : calls_) call.close();
      while (!calls_.empty()) remove(calls_.front());
    }

    std::mutex mutex_;
    intrusive_list<async_host> calls_;
    bool is_shut_down_ = false;
  };

  // Each half waits for a thread that is in the middle of the same, and leaves none anything to do.
  void close() noexcept {
    {
      const std::lock_guard lock(post_mutex_);
      is_closed_ = true;
    }
    request_stop();
  }

  const asio::any_io_executor& tasks_executor() const noexcept {
    return detour_ ? detour_ : executor_;
  }

  timer_queue& real_timers() override { return timer_service::of(executor_); }

  void start() {
    const lineage::thread_mark inside(root_.get().lineage());
    // Hides the outer host, which may be gone: this one could have its address.
    async_host* const outer = std::exchange(resuming(), nullptr);
    if (start_task(root_.get(), callback::to<&async_host::finish>(*this))) finish();
    resuming() = outer;
  }

  /// The host that this thread is resuming, until its task ends.
  static async_host*& resuming() noexcept {
    thread_local constinit async_host* current = nullptr;
    return current;
  }

  // Unless the task has ended here, another thread may have destroyed this host meanwhile.
  void resume(event& ready) {
    async_host* const outer = std::exchange(resuming(), this);
    ready.resume();
    if (std::exchange(resuming(), outer) == nullptr) end();
  }

  // The handler runs from the executor's queue, never inside the initiating call or a task's frame.
  void finish() noexcept {
    if (resuming() == this) {
      resuming() = nullptr;
    } else {
      post_to(executor_, [this] { end(); });
    }
  }

  // The copy keeps the executor alive while another thread ends the call.
  void end() {
    const std::shared_ptr<async_host> last = registry_.remove(*this);
    const asio::any_io_executor work = std::move(work_);
    root_.detach();
    complete();
  }

  asio::any_io_executor executor_;
  asio::any_io_executor work_;
  registry& registry_;
  std::shared_ptr<async_host> self_;
  asio::any_io_executor detour_;
  std::mutex post_mutex_;
  bool is_closed_ = false;
  root_context root_;
};

/// Calls `done(work)` on the executor once `work` has ended.
template <class T, std::invocable<task<T>> Done>
class async_host_of final : public async_host {
 public:
  async_host_of(asio::any_io_executor executor, const std::stop_token& stop, inheritance inherited,
                task<T> work, Done done)
      : async_host(std::move(executor), stop, std::move(inherited)),
        done_(std::move(done)),
        work_(std::move(work)) {}

 private:
  bool start_task(context& root, callback continuation) noexcept override {
    return work_.start(root, continuation);
  }

  void complete() override { Done(std::move(done_))(std::move(work_)); }

  Done done_;
  task<T> work_;  // Last, so destroyed first: it may borrow from what the handler owns.
};

}  // namespace holdfast::detail
