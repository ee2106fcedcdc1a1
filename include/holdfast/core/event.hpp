// The one way for a task to wait: until something, on any thread, sets its event.
#pragma once

#include <holdfast/core/context.hpp>

#include <coroutine>

namespace holdfast::detail {

/// Set any number of times, awaited once. A source sets it under a lock that the task takes to
/// detach from that source, so the event and its host outlive `set`.
class event : public plain_list_hook, pinned {
 public:
  explicit event(context& ctx) noexcept : ctx_(ctx) {}

  void set() noexcept {
    if (state_.exchange(state::set, std::memory_order_acq_rel) == state::awaited) {
      ctx_.scope().where().post(*this);
    }
  }

  callback setter() noexcept { return callback::to<&event::set>(*this); }

  struct awaiter {
    static bool await_ready() noexcept { return false; }
    bool await_suspend(std::coroutine_handle<> waiting) const noexcept {
      self->waiting_ = waiting;
      state expected = state::idle;
      return self->state_.compare_exchange_strong(expected, state::awaited,
                                                  std::memory_order_acq_rel);
    }
    void await_resume() const noexcept {}

    event* self;
  };

  awaiter wait() noexcept { return {this}; }

  /// For the host, after `post`.
  void resume() {
    const lineage::thread_mark inside(ctx_.lineage());
    waiting_.resume();
  }

 private:
  enum class state : unsigned char { idle, awaited, set };

  context& ctx_;
  std::coroutine_handle<> waiting_;
  std::atomic<state> state_{state::idle};
};

}  // namespace holdfast::detail
