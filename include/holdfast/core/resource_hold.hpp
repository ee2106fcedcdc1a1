// What a piece of code is inside: the shared runs that are led, and the permits and workers that
// are held, on its behalf. Each of those ends only after that code has.
#pragma once

#include <holdfast/base/intrusive_list.hpp>
#include <holdfast/base/process_wide.hpp>
#include <holdfast/core/event.hpp>

#include <atomic>
#include <memory>
#include <mutex>

namespace holdfast::detail {

class resource_hold;
using hold_ptr = std::shared_ptr<resource_hold>;

/// Guards every list in this file. Only code that waits while it is inside something takes it.
HOLDFAST_ONE_COPY inline std::mutex& waits_mutex() {
  struct for_waits : std::mutex {};
  return process_wide<for_waits>::get();
}

/// What calls wait for, and only so many can hold.
class resource : pinned {
 public:
  explicit resource(std::size_t most_holders) noexcept : capacity(most_holders) {}

  std::atomic<std::size_t> capacity;

 private:
  friend resource_hold;
  friend class nested_wait;

  struct holder : plain_list_hook {
    resource_hold* hold = nullptr;
  };

  intrusive_list<holder, true> holders_;  // Only those that something has waited inside.
};

/// One hold on a resource, and the hold that it was taken inside.
class resource_hold : public std::enable_shared_from_this<resource_hold>,
                      public plain_list_hook,
                      pinned {
 public:
  resource_hold(resource_hold* outer, resource& held) : outer_(share(outer)), held_(&held) {}

  ~resource_hold() {
    release();
    if (!is_linked_ || !outer_) return;
    const std::lock_guard lock(waits_mutex());
    outer_->inner_.erase(outer_->inner_.iterator_to(*this));
  }

  static hold_ptr share(resource_hold* run) {
    return run != nullptr ? run->shared_from_this() : nullptr;
  }

  /// What the code on this thread's stack is inside, if anything.
  HOLDFAST_PER_THREAD static resource_hold*& of_this_thread() noexcept {
    thread_local constinit resource_hold* current = nullptr;
    return current;
  }

  /// Whether code in `inside` holds `wanted` already.
  static bool holds(const resource_hold* inside, const resource& wanted) noexcept {
    while (inside != nullptr && inside->held_ != &wanted) inside = inside->outer_.get();
    return inside != nullptr;
  }

  /// Ends the hold. This and `link` each write one flag and read the other, so one sees the other.
  void release() noexcept {
    resource* const held = held_.exchange(nullptr);
    if (held == nullptr || !is_linked_) return;
    const std::lock_guard lock(waits_mutex());
    if (as_holder_.hold != nullptr) held->holders_.erase(held->holders_.iterator_to(as_holder_));
  }

  /// Marks this thread as inside `run`, or inside nothing.
  class thread_mark : pinned {
   public:
    explicit thread_mark(resource_hold* run)
        : run_(share(run)), previous_(std::exchange(of_this_thread(), run)) {}
    ~thread_mark() { of_this_thread() = previous_; }

   private:
    hold_ptr run_;  // The run may end, on any thread, before this stack has unwound.
    resource_hold* previous_;
  };

 private:
  friend class nested_wait;

  struct waiter : plain_list_hook {
    resource* wanted = nullptr;
    callback hurry;
  };

  /// Lets the resources of this hold and those around it find the waits inside them.
  void link() noexcept {
    for (resource_hold* each = this; each != nullptr; each = each->outer_.get()) {
      if (each->is_linked_.exchange(true)) return;
      if (each->outer_) each->outer_->inner_.push_back(*each);
      if (resource* const held = each->held_) {
        each->as_holder_.hold = each;
        held->holders_.push_back(each->as_holder_);
      }
    }
  }

  const hold_ptr outer_;
  std::atomic<resource*> held_;
  std::atomic<bool> is_linked_{false};
  resource::holder as_holder_;
  intrusive_list<resource_hold> inner_;
  intrusive_list<waiter> waiters_;
};

}  // namespace holdfast::detail
