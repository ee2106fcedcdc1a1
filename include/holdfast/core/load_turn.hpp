// A process's turn to load a key and store its value.
#pragma once

#include <holdfast/delay_schedule.hpp>
#include <holdfast/shared_store.hpp>

namespace holdfast {

namespace detail {

template <class Store>
class free_turn {
 public:
  free_turn(Store& store, context& ctx) noexcept : store_(store), key_(ctx.key()) {}

  static task<bool> try_take() { co_return true; }

  template <class T>
  task<void> write(const T& value, time_span ttl) {
    return write_value(store_, key_, value, ttl);
  }

 private:
  Store& store_;
  std::string_view key_;
};

}  // namespace detail

/// On a store of one process's own, it is always that process's turn.
template <class Store>
class load_turn : public detail::free_turn<Store> {
 public:
  load_turn(Store& store, context& ctx) noexcept : detail::free_turn<Store>(store, ctx) {}
};

template <leasing_store Store>
class load_turn<Store> {
 public:
  load_turn(Store& store, context& ctx)
      : ctx_(ctx),
        lease_(store, ctx.key()),
        gives_up_(later(ctx.now(), lease_.max_wait())),
        budget_(ctx.remaining()) {}

  /// False while another process is loading: look for its value and ask again, which pauses first.
  /// True also if there is no more point in waiting, and then nothing will be written.
  task<bool> try_take() {
    try {
      if (std::exchange(has_asked_, true)) co_await sleep_for(pauses_.next(ctx_.random()));
      is_held_ = co_await lease_.try_take();
      if (is_held_ || ctx_.now() >= gives_up_) co_return true;
      if (budget_ == forever) co_return false;
      co_return co_await seems_abandoned(lease_, budget_);
    } catch (...) {
      report_store_failure(ctx_);
      co_return true;
    }
  }

  /// Without the lease, an invalidation elsewhere could not stop the write.
  template <encodable T>
  task<void> write(const T& value, time_span ttl) {
    if (is_held_) co_await lease_.commit(value, ttl);
  }

 private:
  context& ctx_;
  typename Store::lease lease_;
  time_point gives_up_;
  time_span budget_;
  delay_schedule<exp_backoff, equal_jitter> pauses_{std::chrono::milliseconds(2),
                                                    std::chrono::milliseconds(50)};
  bool has_asked_ = false;
  bool is_held_ = false;
};

}  // namespace holdfast
