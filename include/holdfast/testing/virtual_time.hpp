// A simulated clock and a seeded generator, for tests that are quick and repeat exactly.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/environment.hpp>
#include <holdfast/owned.hpp>
#include <holdfast/runtime/awaitable_work.hpp>
#include <holdfast/runtime/loops.hpp>
#include <holdfast/runtime/worker_work.hpp>

#include <thread>

namespace holdfast {

namespace detail {

class virtual_clock final : public simulation_with_loop {
 public:
  explicit virtual_clock(std::uint64_t seed) : simulation_with_loop(seed) { renew_loop(); }

  asio::io_context& loop() override { return *loop_; }

  /// Destroys the work on the loop, which may be what keeps this clock alive.
  void renew_loop();
  bool step() override;
  bool waits_for_workers() const noexcept;

  /// Moves to the next timer and fires all that are due then. False if none is due by `limit`.
  bool fire_next(time_point limit) noexcept;

  /// False if none is due; with `may_move`, if no sleep or deadline is set.
  bool fire_any(bool may_move) noexcept;
  std::size_t count(timer_kind kind) const noexcept;

 private:
  void added(const timer& node) override { ++counts_[static_cast<std::size_t>(node.kind())]; }
  void removed(const timer& node) noexcept override;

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
  std::size_t pending_timers() const noexcept;

  /// Moves time on by `span`, running what is ready at each timer on the way. It does not wait for
  /// workers. An operation may call it, to seem slow.
  void advance(time_span span) { advance(clock_->loop(), span); }

  /// The same, also running the user's own loop.
  void advance(asio::io_context& io, time_span span);

  /// Runs until no sleep or deadline is left. Time jumps whenever nothing is ready, so a real
  /// socket loses every race with a deadline; it does wait for plain functions on workers.
  void run() { run(clock_->loop()); }

  /// The same, and until `io` is out of work.
  void run(asio::io_context& io);

  /// Runs one handler or fires one timer, and moves time only if neither is ready. Timers that are
  /// due together come in an order that the seed decides. False if nothing is left to do.
  bool step();

 private:
  void run_ready(asio::io_context& io);

  std::shared_ptr<detail::virtual_clock> clock_;
};

}  // namespace testing
}  // namespace holdfast
