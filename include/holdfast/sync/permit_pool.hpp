// A cancellable semaphore for tasks, which is fair while its line keeps up.
#pragma once

#include <holdfast/sync/inside_hold.hpp>
#include <holdfast/sync/nested_wait.hpp>
#include <holdfast/sync/triage_line.hpp>

#include <limits>

namespace holdfast {

/// It must outlive its permits, and the tasks that wait for one.
class permit_pool : detail::pinned {
  struct giver_back {
    void operator()(permit_pool* pool) const noexcept {
      if (hold) hold->release();
      pool->release();
    }

    detail::lineage_ptr hold;
  };

 public:
  /// Goes back to its pool when it is destroyed, on any thread.
  using permit = std::unique_ptr<permit_pool, giver_back>;

  explicit permit_pool(std::size_t permits,
                       std::size_t max_waiting = std::numeric_limits<std::size_t>::max()) noexcept
      : free_(static_cast<std::ptrdiff_t>(
            std::min<std::size_t>(permits, std::numeric_limits<std::ptrdiff_t>::max()))),
        max_waiting_(max_waiting),
        permits_(permits) {}

  /// Null if none is free.
  permit try_acquire() noexcept {
    std::ptrdiff_t seen = free_.load(std::memory_order_relaxed);
    while (seen > 0) {
      if (free_.compare_exchange_weak(seen, seen - 1)) return permit(this);
    }
    return nullptr;
  }

  /// Fails if the task is stopped first, or with `errc::bulkhead_full` if the line is, or if every
  /// permit is held by a call that waits for this one. A call inside a holder goes first.
  task<result<permit>> acquire() {
    context& ctx = co_await current_context();
    permit granted = try_acquire();
    if (granted) co_return granted;
    {
      const bool is_nested = detail::lineage::holds(ctx.lineage(), permits_);
      triage_line<permit>::place place(line_, mutex_, ctx, granted, is_nested);
      detail::nested_wait wait;
      {
        const std::lock_guard lock(mutex_);
        std::ptrdiff_t seen = free_.load();
        while (!free_.compare_exchange_weak(seen, seen > 0 ? seen - 1 : contended)) {
        }
        if (seen > 0) co_return permit(this);
        if (seen != contended) line_.has_caught_up();
        const bool has_room = (is_nested ? line_.urgent_size() : line_.size()) < max_waiting_ &&
                              (line_.empty() || !ctx.is_spare());
        if (!has_room || !wait.begin(ctx.lineage(), permits_))
          co_return failure(errc::bulkhead_full);
        place.join();
      }
      co_await place.wait();
    }
    if (ctx.stop_requested()) co_return ctx.stop_failure();
    co_return granted;
  }

  /// Gives `next(child)`, for a child of `ctx` in which the pool knows of `held`. That is how it
  /// finds the calls that would wait for their own permits.
  template <std::invocable<context&> Next>
  static auto holding(permit& held, context& ctx, Next next) {
    detail::lineage_ptr& hold = held.get_deleter().hold;
    hold = detail::make_recycled<detail::lineage>(ctx.lineage(), held->permits_);
    using value = typename std::invoke_result_t<Next, context&>::value_type;
    return detail::inside_hold<value>(ctx, *hold, nullptr, std::move(next));
  }

  /// Says whether a task that waited for its permit was stopped before it had any good of it. While
  /// that keeps happening, permits go to the tasks with the most time left.
  void record(bool was_wasted) {
    const std::lock_guard lock(mutex_);
    line_.record(was_wasted);
  }

  std::size_t available() const noexcept {
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(free_.load(), 0));
  }

  std::size_t waiting() const {
    const std::lock_guard lock(mutex_);
    return line_.size();
  }

 private:
  // None is free and tasks may be waiting. Only the holder of the mutex changes this value.
  static constexpr std::ptrdiff_t contended = -1;

  void release() noexcept {
    std::ptrdiff_t seen = free_.load(std::memory_order_relaxed);
    for (;;) {
      while (seen != contended) {
        if (free_.compare_exchange_weak(seen, seen + 1)) return;
      }
      const std::lock_guard lock(mutex_);
      seen = free_.load();
      if (seen != contended) continue;
      if (line_.empty()) return free_.store(1);
      return line_.serve().reset(this);
    }
  }

  std::atomic<std::ptrdiff_t> free_;
  const std::size_t max_waiting_;
  mutable std::mutex mutex_;
  triage_line<permit> line_;
  detail::resource permits_;
};

}  // namespace holdfast
