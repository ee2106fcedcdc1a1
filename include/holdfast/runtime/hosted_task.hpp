// A task on an async host, and what is done with it once it has ended.
#pragma once

#include <holdfast/core/task.hpp>

#include <functional>
#include <tuple>

namespace holdfast::detail {

class hosted_task : pinned {
 public:
  struct discarder {
    void operator()(hosted_task* unfinished) const noexcept { unfinished->discard(); }
  };

  /// As `driver::start`.
  virtual bool start(context& root, callback continuation) noexcept = 0;

  /// Destroys the task, lets go of `host` and of this object, and only then calls the handler.
  virtual void complete(std::shared_ptr<void> host) = 0;

 protected:
  ~hosted_task() = default;

 private:
  virtual void discard() noexcept = 0;
};

using hosted_ptr = std::unique_ptr<hosted_task, hosted_task::discarder>;

/// Its handler is given what `Completion::arguments` makes of `Work`: a task, or what starts as one
/// does.
template <class Completion, class Work, class Handler, class Allocator>
class hosted_task_of final : public hosted_task {
  using traits = typename std::allocator_traits<Allocator>::template rebind_traits<hosted_task_of>;
  using allocator_type = typename traits::allocator_type;

 public:
  static hosted_ptr make(Work work, Handler handler, const Allocator& given) {
    allocator_type allocator(given);
    hosted_task_of* const block = traits::allocate(allocator, 1);
    try {
      return hosted_ptr(new (block) hosted_task_of(std::move(work), std::move(handler), allocator));
    } catch (...) {
      traits::deallocate(allocator, block, 1);
      throw;
    }
  }

 private:
  hosted_task_of(Work&& work, Handler&& handler, const allocator_type& allocator)
      : allocator_(allocator), handler_(std::move(handler)), work_(std::move(work)) {}

  bool start(context& root, callback continuation) noexcept override {
    if constexpr (is_task<Work>) {
      return driver::start(work_, root, continuation);
    } else {
      return work_.start(root, continuation);
    }
  }

  void complete(std::shared_ptr<void> host) override {
    hosted_ptr self(this);
    auto arguments = Completion::arguments(std::move(work_));
    Handler handler = std::move(handler_);
    self.reset();
    host.reset();
    std::apply(std::move(handler), std::move(arguments));
  }

  void discard() noexcept override {
    allocator_type allocator = allocator_;
    std::destroy_at(this);
    traits::deallocate(allocator, this, 1);
  }

  [[no_unique_address]] allocator_type allocator_;
  Handler handler_;
  Work work_;  // Last, so destroyed first: it may borrow from what the handler owns.
};

}  // namespace holdfast::detail
