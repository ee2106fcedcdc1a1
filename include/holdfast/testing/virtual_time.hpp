// A simulated clock and a seeded generator, for tests that are quick and repeat exactly.
#pragma once

#include <holdfast/pipeline/remote_operation.hpp>
#include <holdfast/core/environment.hpp>
#include <holdfast/base/require.hpp>

#include <thread>

namespace holdfast {

namespace detail {

class virtual_clock final : public simulation {
 public:
  explicit virtual_clock(std::uint64_t seed) : simulation(seed) { renew_loop(); }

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

}  // namespace detail

namespace testing {

/// Time starts at zero, and moves only through `advance`, `run` and the sleeps of blocking calls.
/// It is exact while one thread drives it.
class virtual_time : detail::pinned {
 public:
  explicit virtual_time(std::uint64_t seed = 1)
      : clock_(std::make_shared<detail::virtual_clock>(seed)) {}

  /// Destroys the calls still in flight on `get_executor()`.
  ~virtual_time() { clock_->renew_loop(); }

  /// For a constructor, or `with_environment`.
  environment env() const noexcept { return environment(clock_); }

  /// An event loop that this clock drives, for async calls.
  asio::io_context::executor_type get_executor() const { return clock_->loop().get_executor(); }

  time_point now() const noexcept { return clock_->now; }
  std::chrono::nanoseconds elapsed() const noexcept { return now().time_since_epoch(); }

  /// The sleeps and deadlines that are set.
  std::size_t pending_timers() const noexcept {
    return clock_->count(detail::timer_kind::sleep) + clock_->count(detail::timer_kind::deadline);
  }

  /// Moves time on by `span`, running what is ready at each timer on the way. It does not wait for
  /// workers. An operation may call it, to seem slow.
  void advance(time_span span) { advance(clock_->loop(), span); }

  /// The same, also running the user's own loop.
  void advance(asio::io_context& io, time_span span) {
    require_not_negative("the span to advance by", span);
    const time_point end =
        std::min(later(now(), span), time_point::max() - std::chrono::seconds(1));
    do {
      run_ready(io);
    } while (clock_->fire_next(end));
  }

  /// Runs until no sleep or deadline is left. Time jumps whenever nothing is ready, so a real
  /// socket loses every race with a deadline; it does wait for plain functions on workers.
  void run() { run(clock_->loop()); }

  /// The same, and until `io` is out of work.
  void run(asio::io_context& io) {
    for (;;) {
      run_ready(io);
      if (!clock_->waits_for_workers()) {
        if (pending_timers() != 0 && clock_->fire_next(time_point::max())) continue;
        if (&io == &clock_->loop() || io.stopped()) return;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  }

  /// Runs one handler or fires one timer, and moves time only if neither is ready. Timers that are
  /// due together come in an order that the seed decides. False if nothing is left to do.
  bool step() {
    if (clock_->generator() % 2 == 0 && clock_->fire_any(false)) return true;
    return clock_->loop().poll_one() != 0 || clock_->fire_any(true);
  }

 private:
  void run_ready(asio::io_context& io) {
    do {
      if (io.stopped()) io.restart();
    } while (io.poll() + clock_->loop().poll() != 0);
  }

  std::shared_ptr<detail::virtual_clock> clock_;
};

}  // namespace testing
}  // namespace holdfast
