// Many Asio coroutines on one strand, which a task waits for as one piece of work.
#pragma once

#include <holdfast/runtime/awaitable_work.hpp>

#include <deque>

namespace holdfast::detail {

class awaitable_lanes final : public awaitable_work {
 public:
  /// Called on the strand until it gives false.
  using starter = std::function<bool(awaitable_lanes&)>;

  static task<void> run(context& ctx, starter start_one) {
    const auto lanes = make_recycled<awaitable_lanes>(ctx, std::move(start_one));
    visit running(*lanes, ctx);
    co_await running.wait();
  }

  awaitable_lanes(context& ctx, starter start_one)
      : awaitable_work(ctx, {}), start_one_(std::move(start_one)) {}

  void start(asio::awaitable<void> lane) { spawn(std::move(lane), signals_.emplace_back()); }

  std::size_t count() const noexcept { return signals_.size(); }
  const inheritance& passed_on() const noexcept { return passed_on_; }

 private:
  asio::awaitable<void> perform() override {
    for (bool has_more = begin(); has_more;) has_more = start_one_(*this);
    co_return;
  }

  void cancel_spawned() override {
    for (asio::cancellation_signal& each : signals_) each.emit(asio::cancellation_type::terminal);
  }

  const starter start_one_;
  std::deque<asio::cancellation_signal> signals_;
};

}  // namespace holdfast::detail
