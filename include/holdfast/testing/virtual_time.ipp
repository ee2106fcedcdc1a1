#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/runtime/loops.hpp>
#include <holdfast/runtime/worker_work.hpp>
#include <holdfast/testing/virtual_time.hpp>

namespace holdfast::detail {

class virtual_clock final : public simulation_with_loop {
 public:
  explicit virtual_clock(std::uint64_t seed) : simulation_with_loop(seed) { renew_loop(); }

  asio::io_context& loop() override { return *loop_; }

  /// Destroys the work on the loop, which may be what keeps this clock alive.
  void renew_loop() {
    auto fresh = std::make_unique<asio::io_context>();
    keep_running(*fresh);
    loop_.swap(fresh);
  }

  bool step() override {
    return loop_->poll() != 0 ||
           (!waits_for_workers() && count(timer_kind::sleep) != 0 && fire_next(time_point::max()));
  }

  bool waits_for_workers() const noexcept {
    return awaited_workers > (worker_work::is_this_thread() ? 1 : 0);
  }

  /// Moves to the next timer and fires all that are due then. False if none is due by `limit`.
  bool fire_next(time_point limit) noexcept {
    const std::lock_guard lock(mutex_);
    const time_point due = next_due();
    const bool fires = due <= limit && due != time_point::max();
    if (fires || limit != time_point::max()) now = std::max(now.load(), std::min(due, limit));
    fire_until(now);
    return fires;
  }

  /// False if none is due; with `may_move`, if no sleep or deadline is set.
  bool fire_any(bool may_move) noexcept {
    const bool moves = may_move && count(timer_kind::sleep) + count(timer_kind::deadline) != 0;
    const std::lock_guard lock(mutex_);
    if (moves) now = std::max(now.load(), next_due());
    if (next_due() > now.load()) return false;
    fire_one(now, generator());
    return true;
  }

  std::size_t count(timer_kind kind) const noexcept {
    const std::lock_guard lock(mutex_);
    return counts_[static_cast<std::size_t>(kind)];
  }

 private:
  void added(const timer& node) override { ++counts_[static_cast<std::size_t>(node.kind())]; }
  void removed(const timer& node) noexcept override {
    --counts_[static_cast<std::size_t>(node.kind())];
  }

  std::array<std::size_t, 3> counts_{};
  std::unique_ptr<asio::io_context> loop_;
};

}  // namespace holdfast::detail

namespace holdfast::testing {

virtual_time::virtual_time(std::uint64_t seed)
    : clock_(std::make_shared<detail::virtual_clock>(seed)) {}

virtual_time::~virtual_time() { clock_->renew_loop(); }

environment virtual_time::env() const noexcept { return environment(clock_); }

time_point virtual_time::now() const noexcept { return clock_->now; }

asio::io_context& virtual_time::loop() const { return clock_->loop(); }

std::size_t virtual_time::pending_timers() const noexcept {
  return clock_->count(detail::timer_kind::sleep) + clock_->count(detail::timer_kind::deadline);
}

void virtual_time::advance(asio::io_context& io, time_span span) {
  require_not_negative("the span to advance by", span);
  const time_point end = std::min(later(now(), span), time_point::max() - std::chrono::seconds(1));
  do {
    run_ready(io);
  } while (clock_->fire_next(end));
}

void virtual_time::run(asio::io_context& io) {
  for (;;) {
    run_ready(io);
    if (!clock_->waits_for_workers()) {
      if (pending_timers() != 0 && clock_->fire_next(time_point::max())) continue;
      if (&io == &clock_->loop() || io.stopped()) return;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

bool virtual_time::step() {
  if (clock_->generator() % 2 == 0 && clock_->fire_any(false)) return true;
  return clock_->loop().poll_one() != 0 || clock_->fire_any(true);
}

void virtual_time::run_ready(asio::io_context& io) {
  do {
    if (io.stopped()) io.restart();
  } while (io.poll() + clock_->loop().poll() != 0);
}

}  // namespace holdfast::testing
