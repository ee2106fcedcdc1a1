// The permits of one partition of an adaptive_limit, whose number follows its tuner.
#pragma once

#include <holdfast/adaptive_limit.hpp>
#include <holdfast/adaptive_limit/limit_tuner.hpp>
#include <holdfast/failure_kind.hpp>

namespace holdfast::detail {

/// A `permit_gate`.
class limit_gate : pinned {
 public:
  struct rules {
    int initial;
    limit_tuner::bounds bounds;
    std::size_t max_queued;
  };

  limit_gate(const rules& given, std::string name)
      : pool(static_cast<std::size_t>(given.initial), given.max_queued),
        name_(std::move(name)),
        tuner_(given.initial, given.bounds),
        max_queued_(given.max_queued),
        announced_(given.initial) {}

  void set_rules(const rules& given) {
    max_queued_ = given.max_queued;
    tuner_.set_bounds(given.bounds);
    resize();
    announced_ = tuner_.limit();
  }

  bool has_queue() const noexcept { return max_queued_ != 0; }

  // The next call that begins reports a change.
  void on_full() {
    tuner_.note_full();
    if (static_cast<std::size_t>(tuner_.limit()) != pool.size()) resize();
  }

  HOLDFAST_HOT limit_tuner::ticket on_begin(const context& ctx) {
    return tuner_.is_due() ? begin_timed(ctx) : limit_tuner::ticket();
  }

  HOLDFAST_HOT void on_end(const context& ctx, const limit_tuner::ticket& timed,
                           const failure* error) {
    if (timed.sample != 0) end_timed(ctx, timed, error);
  }

  permit_pool pool;

 private:
  limit_tuner::ticket begin_timed(const context& ctx) {
    const limit_tuner::ticket timed = tuner_.begin(ctx.env(), pool.in_use());
    follow_tuner(ctx);
    return timed;
  }

  // A caller who hangs up has run out of time as much as one with a deadline.
  void end_timed(const context& ctx, const limit_tuner::ticket& timed, const failure* error) {
    using ending = call_sample::ending;
    ending how = error == nullptr ? ending::success : ending::failure;
    if (how == ending::failure) {
      const std::optional<failure_kind> kind = failure_kind_of(*error);
      if (kind == failure_kind::answer) how = ending::success;
      if (kind == failure_kind::callers_fault) how = ending::says_nothing;
      if (ctx.stop_requested() || error->code() == std::errc::timed_out) how = ending::out_of_time;
      if (is_rejection(*error)) how = ending::says_nothing;
    }
    tuner_.end(ctx.env(), timed, how);
    follow_tuner(ctx);
  }

  void follow_tuner(const context& ctx) {
    const int size = tuner_.limit();
    if (static_cast<std::size_t>(size) != pool.size()) resize();
    if (size == announced_) return;
    const int before = announced_.exchange(size);
    if (before != size) ctx.emit(limit_change_event{before, size, name_});
  }

  void resize() {
    const std::lock_guard lock(resizing_);
    pool.resize(static_cast<std::size_t>(tuner_.limit()), max_queued_);
  }

  const std::string name_;
  limit_tuner tuner_;
  std::atomic<std::size_t> max_queued_;
  std::atomic<int> announced_;  // The size in the last event.
  std::mutex resizing_;
};

}  // namespace holdfast::detail
