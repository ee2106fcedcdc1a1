// A process's turn to load a key and store its value. Without leases it is always its turn.
#pragma once

#include <holdfast/cache/store_access.hpp>
#include <holdfast/delay_schedule.hpp>

namespace holdfast::detail {

class load_turn {
 public:
  load_turn(const store_access& in, context& ctx)
      : ctx_(ctx), lease_(in.lease != nullptr ? in.lease(in.store.get(), ctx.key()) : nullptr) {
    if (!lease_) return;
    gives_up_ = later(ctx.now(), lease_->max_wait());
    budget_ = ctx.remaining();
  }

  /// False while another process is loading: look for its value and ask again, which pauses first.
  /// True also if there is no more point in waiting, and then nothing will be written.
  task<bool> try_take() {
    if (!lease_) co_return true;
    try {
      if (std::exchange(has_asked_, true)) co_await sleep_for(pauses_.next(ctx_.random()));
      is_held_ = co_await lease_->try_take();
      if (is_held_ || ctx_.now() >= gives_up_) co_return true;
      if (budget_ == forever) co_return false;
      co_return co_await lease_->seems_abandoned(budget_);
    } catch (...) {
      report_store_failure(ctx_);
      co_return true;
    }
  }

  /// Without the lease, an invalidation elsewhere could not stop the write.
  bool may_write() const noexcept { return !lease_ || is_held_; }
  any_lease* lease() const noexcept { return lease_.get(); }

 private:
  context& ctx_;
  const std::unique_ptr<any_lease> lease_;
  time_point gives_up_;
  time_span budget_;
  delay_schedule<exp_backoff, equal_jitter> pauses_{std::chrono::milliseconds(2),
                                                    std::chrono::milliseconds(50)};
  bool has_asked_ = false;
  bool is_held_ = false;
};

}  // namespace holdfast::detail
