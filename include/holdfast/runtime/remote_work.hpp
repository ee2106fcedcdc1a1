// Work that a task starts elsewhere and waits for: on a worker, on a strand or on another host.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/task.hpp>
#include <holdfast/runtime/background.hpp>
#include <holdfast/runtime/nesting.hpp>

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

  class visit;

 protected:
  remote_work(context& ctx, traits kind);

  /// False if there is no room for the work. Else `end` is called in due course, unless the
  /// execution context is destroyed first.
  virtual bool launch(context& ctx) = 0;

  /// Passes a stop on. It may post, and never runs a user's code.
  virtual void post_stop() noexcept = 0;

  /// Called when the task no longer waits. If borrowed work still runs, the task is being
  /// destroyed with its execution context.
  virtual void detached(bool /*is_running*/) noexcept {}

  /// Call where the work runs, just before it. False if it must not start after all.
  bool begin() noexcept;
  void end() noexcept;

  /// `end`, but the caller must resume the task that waits for the event, if it gives one.
  event* end_and_claim() noexcept;

  bool has_ended() const noexcept { return has_ended_.load(std::memory_order_acquire); }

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
  brief_mutex mutex_;

 private:
  void on_stop() noexcept;
  void detach() noexcept;

  std::vector<std::shared_ptr<void>> kept_;
  context* ctx_ = nullptr;
  event* waiting_ = nullptr;
  std::atomic<bool> was_stopped_{false};
  bool has_begun_ = false;
  std::atomic<bool> has_ended_{false};
  ending ending_ = ending::never_began;
};

/// A local variable of the waiting task. It launches the work, and passes a stop of `ctx` on to it.
class remote_work::visit : pinned {
 public:
  visit(remote_work& work, context& ctx);
  ~visit() { leave(); }

  bool has_ended() const noexcept { return work_.has_ended(); }

  /// Until the work has ended, or the task need not wait for that.
  event::awaiter wait() noexcept { return woken_.wait(); }

  ending leave() noexcept;

 private:
  remote_work& work_;
  event woken_;
  std::optional<stop_watch> watch_;
  bool is_there_ = false;
};

}  // namespace holdfast::detail
