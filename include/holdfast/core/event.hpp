// The one way for a task to wait: until something, on any thread, sets its event.
#pragma once

#include <holdfast/base/config.hpp>
#include <holdfast/base/intrusive_list.hpp>

#include <atomic>
#include <coroutine>

namespace holdfast::detail {

class event;
class resource_hold;

/// What a timer or a stop calls: a member function bound to its object, which it does not own.
class callback {
 public:
  callback() = default;
  callback(void (*function)(void*) noexcept, void* target) noexcept
      : function_(function), target_(target) {}

  template <auto Member, class Target>
  static callback to(Target& target) noexcept {
    return {[](void* bound) noexcept { (static_cast<Target*>(bound)->*Member)(); }, &target};
  }

  explicit operator bool() const noexcept { return function_ != nullptr; }
  void operator()() const noexcept { function_(target_); }

 private:
  void (*function_)(void*) noexcept = nullptr;
  void* target_ = nullptr;
};

class event_queue : pinned {
 public:
  /// Resumes the task that waits for `ready`, later. Callable from any thread.
  virtual void post(event& ready) noexcept = 0;

 protected:
  ~event_queue() = default;
};

/// Set any number of times, awaited once. A source sets it under a lock that the task takes to
/// detach from that source, so the event and its host outlive `set`. `event_in` makes one.
class event : public plain_list_hook, pinned {
 public:
  event(event_queue& host, resource_hold* inside) noexcept : host_(host), inside_(inside) {}

  void set() noexcept {
    if (claim()) host_.post(*this);
  }

  /// Sets it. If that gives true, the task waits and the caller must see that it is resumed.
  bool claim() noexcept {
    return state_.exchange(state::set, std::memory_order_acq_rel) == state::awaited;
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

  /// Waits and sets it, so that the task goes to the back of its host's queue.
  auto pass() noexcept {
    struct passer : awaiter {
      void await_suspend(std::coroutine_handle<> waiting) const noexcept {
        awaiter::await_suspend(waiting);
        self->set();
      }
    };
    return passer{{this}};
  }

 private:
  friend class host;

  enum class state : unsigned char { idle, awaited, set };

  event_queue& host_;
  resource_hold* const inside_;
  std::coroutine_handle<> waiting_;
  std::atomic<state> state_{state::idle};
};

}  // namespace holdfast::detail
