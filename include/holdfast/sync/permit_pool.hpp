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

  HOLDFAST_DECL explicit permit_pool(
      std::size_t permits,
      std::size_t max_waiting = std::numeric_limits<std::size_t>::max()) noexcept;

  /// Null if none is free.
  HOLDFAST_DECL permit try_acquire() noexcept;

  /// Fails if the task is stopped first, or with `errc::bulkhead_full` if the line is, or if every
  /// permit is held by a call that waits for this one. A call inside a holder goes first.
  HOLDFAST_DECL task<result<permit>> acquire();

  /// Gives `next(child)`, for a child of `ctx` in which the pool knows of `held`. That is how it
  /// finds the calls that would wait for their own permits.
  template <std::invocable<context&> Next>
  static auto holding(permit& held, context& ctx, Next next) {
    detail::lineage_ptr& hold = held.get_deleter().hold;
    hold = detail::make_recycled<detail::lineage>(detail::inner::lineage(ctx), held->permits_);
    using value = typename std::invoke_result_t<Next, context&>::value_type;
    return detail::inside_hold<value>(ctx, *hold, nullptr, std::move(next));
  }

  /// Says whether a task that waited for its permit was stopped before it had any good of it. While
  /// that keeps happening, permits go to the tasks with the most time left.
  HOLDFAST_DECL void record(bool was_wasted);

  /// Permits that are out stay out, and tasks that wait keep their places. After a cut, no permit
  /// is given until fewer than `permits` are out.
  HOLDFAST_DECL void resize(std::size_t permits, std::size_t max_waiting);

  HOLDFAST_DECL std::size_t available() const noexcept;
  HOLDFAST_DECL std::size_t in_use() const;
  HOLDFAST_DECL std::size_t waiting() const;

 private:
  // None is free and tasks may be waiting. Only the holder of the mutex changes this value.
  static constexpr std::ptrdiff_t contended = -1;

  static std::ptrdiff_t as_count(std::size_t permits) noexcept {
    return static_cast<std::ptrdiff_t>(
        std::min<std::size_t>(permits, std::numeric_limits<std::ptrdiff_t>::max()));
  }

  HOLDFAST_DECL void release() noexcept;

  std::atomic<std::ptrdiff_t> free_;
  mutable detail::brief_mutex mutex_;
  std::size_t max_waiting_;
  std::ptrdiff_t excess_ =
      0;  // The permits that are out beyond the limit. If any, it is contended.
  triage_line<permit> line_;
  detail::resource permits_;
};

}  // namespace holdfast

#ifndef HOLDFAST_COMPILED
#include <holdfast/sync/permit_pool.ipp>
#endif
