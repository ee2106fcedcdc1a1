// The permits of one partition of an adaptive_limit, whose number follows its tuner.
#pragma once

#include <holdfast/adaptive_limit.hpp>
#include <holdfast/adaptive_limit/limit_tuner.hpp>

namespace holdfast::detail {

/// A `permit_gate`.
class limit_gate : pinned {
 public:
  struct rules {
    int initial;
    limit_tuner::bounds bounds;
    std::size_t max_queued;
  };

  limit_gate(const rules& given, std::string name);
  void set_rules(const rules& given);

  bool has_queue() const noexcept { return max_queued_ != 0; }
  void on_full();

  HOLDFAST_HOT limit_tuner::ticket on_begin(const context& ctx) {
    return tuner_.is_due() ? begin_timed(ctx) : limit_tuner::ticket();
  }

  HOLDFAST_HOT void on_end(const context& ctx, const limit_tuner::ticket& timed,
                           const failure* error) {
    if (timed.sample != 0) end_timed(ctx, timed, error);
  }

  permit_pool pool;

 private:
  limit_tuner::ticket begin_timed(const context& ctx);
  void end_timed(const context& ctx, const limit_tuner::ticket& timed, const failure* error);
  void follow_tuner(const context& ctx);
  void resize();

  const std::string name_;
  limit_tuner tuner_;
  std::atomic<std::size_t> max_queued_;
  std::atomic<int> announced_;  // The size in the last event.
  std::mutex resizing_;
};

}  // namespace holdfast::detail
