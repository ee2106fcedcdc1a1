// Work that a task starts elsewhere and waits for: on a worker, on a strand or on another host.
#pragma once

#include <holdfast/core/task.hpp>
#include <holdfast/core/event.hpp>
#include <holdfast/runtime/nesting.hpp>
#include <holdfast/runtime/workers.hpp>

#include <condition_variable>

namespace holdfast::detail {

/// Shared by the waiting task and the place where the work runs, so either may go first.
class remote_work : public std::enable_shared_from_this<remote_work>, pinned {
 public:
  struct traits {
    bool is_owned = false;     ///< It borrows nothing, so a stop leaves it behind.
    bool wants_token = false;  ///< It needs a std::stop_token, which costs an allocation.
    bool is_attempt = false;   ///< It is an operation, not something that a task awaits.
  };

  enum class ending : unsigned char { ended, left_behind, never_began, refused };

  virtual ~remote_work() = default;

  /// Launches the work and waits for its end. A stop of `ctx` is passed on to it.
  task<ending> run(context& ctx) {
    event woken(ctx);
    ctx_ = &ctx;
    waiting_ = &woken;
    if (!launch(ctx)) co_return ending::refused;
    {
      const detacher on_exit{*this};
      std::optional<stop_watch> watch;
      if (!has_ended()) watch.emplace(ctx.scope(), callback::to<&remote_work::on_stop>(*this));
      co_await woken.wait();
    }
    co_return ending_;
  }

 protected:
  remote_work(context& ctx, traits kind)
      : kind_(kind),
        env_(ctx.scope().env()),
        passed_on_(inheritance::of(ctx)),
        stop_(kind.wants_token ? std::stop_source() : std::stop_source(std::nostopstate)) {
    if (!kind.is_owned || ctx.around().keepers == nullptr) return;
    const std::lock_guard lock(ctx.scope().where().lazy_mutex);
    for (const auto* each = ctx.around().keepers; each != nullptr; each = each->outer)
      kept_.push_back(each->share());
  }

  /// False if there is no room for the work. Else `end` is called in due course, unless the
  /// execution context is destroyed first.
  virtual bool launch(context& ctx) = 0;

  /// Passes a stop on. It may post, and never runs a user's code.
  virtual void post_stop() noexcept = 0;

  /// Called when the task no longer waits. If borrowed work still runs, the task is being
  /// destroyed with its execution context.
  virtual void detached(bool /*is_running*/) noexcept {}

  /// Call where the work runs, just before it. False if it must not start after all.
  bool begin() noexcept {
    const std::lock_guard lock(mutex_);
    has_begun_ = ctx_ != nullptr && !ctx_->stop_requested();
    if (has_begun_ && kind_.is_attempt) ctx_->reach_upstream();
    return has_begun_;
  }

  void end() noexcept {
    kept_.clear();
    const std::lock_guard lock(mutex_);
    has_ended_.store(true, std::memory_order_release);
    if (waiting_ != nullptr) waiting_->set();
    ended_.notify_one();
  }

  bool has_ended() const noexcept { return has_ended_.load(std::memory_order_acquire); }

  void block_until_ended() noexcept {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this] { return has_ended(); });
  }

  template <class Derived>
  std::shared_ptr<Derived> share(Derived* self) {
    return {shared_from_this(), self};
  }

 private:
  // A base's member, so it outlives the arguments that a derived class holds: drain waits for
  // those.
  std::optional<left_behind> left_behind_;

 protected:
  const traits kind_;
  const environment env_;
  const inheritance passed_on_;
  std::stop_source stop_;

 private:
  struct detacher {
    ~detacher() { self.detach(); }
    remote_work& self;
  };

  void on_stop() noexcept {
    if (was_stopped_.exchange(true)) return;
    post_stop();
    const std::lock_guard lock(mutex_);
    if (kind_.is_owned || !has_begun_) waiting_->set();
  }

  void detach() noexcept {
    {
      const std::lock_guard lock(mutex_);
      ctx_ = nullptr;
      waiting_ = nullptr;
      if (has_begun_) ending_ = has_ended_ ? ending::ended : ending::left_behind;
      if (kind_.is_owned && !has_ended_) left_behind_.emplace();
    }
    detached(ending_ == ending::left_behind);
  }

  std::vector<std::shared_ptr<void>> kept_;
  std::mutex mutex_;
  std::condition_variable ended_;
  context* ctx_ = nullptr;
  event* waiting_ = nullptr;
  std::atomic<bool> was_stopped_{false};
  bool has_begun_ = false;
  std::atomic<bool> has_ended_{false};
  ending ending_ = ending::never_began;
};

}  // namespace holdfast::detail
