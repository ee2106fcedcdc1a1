// Feeds a request's body to a transfer that is running, no faster than the server takes it.
#pragma once

#include <holdfast/http/loop_driver.hpp>
#include <holdfast/sync/task_group.hpp>

namespace holdfast::http::detail {

class upload : boost::noncopyable {
 public:
  upload(const hop& of, const request_body& body, const running_transfer& running) noexcept
      : of_(of), body_(body), running_(running), flow_(running.work.flow) {}

  /// Until the answer is there, or the task is stopped. Gives a failure if it must be aborted.
  task<std::optional<failure>> run() {
    context& ctx = co_await current_context();
    task_group group(ctx);
    co_await group.supervise(watch(group));
    if (!fault_) report();
    co_return fault_;
  }

 private:
  // Beside `feed`, since the body's source may be slow while the server has long answered.
  task<void> watch(task_group& group) {
    constexpr int looks = 8;
    const context& ctx = co_await current_context();
    const time_span idle = of_.options->idle_timeout;
    const auto is_over = [this] {
      return fault_ || running_.work.is_decided() || (flow_.head && flow_.is_all_taken());
    };
    group.start(feed());
    std::uint64_t taken = 0;
    for (int quiet = 0;;) {
      const bool has_ended = co_await flow_.changed.wait(is_over, later(ctx.now(), idle / looks));
      if (has_ended || ctx.stop_requested()) co_return;
      const std::lock_guard lock(flow_.changed);
      // A deadline, if there is one, says how long the server may think.
      const bool is_excused =
          flow_.is_starved || (flow_.is_all_taken() && ctx.deadline() != time_point::max());
      quiet = std::exchange(taken, flow_.taken) != flow_.taken || is_excused ? 0 : quiet + 1;
      if (quiet < looks) continue;
      fault_ = gone_idle(of_.shown(), idle);
      co_return;
    }
  }

  // It starts only once there is a connection, so that a source is not drawn on for nothing.
  task<void> feed() {
    const context& ctx = co_await current_context();
    try {
      stream<std::string> bytes = body_.bytes();
      bool goes_on = co_await flow_.changed.wait([this] { return flow_.is_wanted; });
      while (goes_on) {
        std::optional<std::string> piece = co_await bytes.next();
        const bool is_end = !piece;
        if (flow_.give(std::move(piece))) running_.driver->resume(running_.work);
        if (is_end) break;
        goes_on = co_await flow_.changed.wait([this] { return flow_.has_room(); });
        report();
      }
    } catch (...) {
      if (ctx.stop_requested()) co_return;
      const std::lock_guard lock(flow_.changed);
      fault_ = fail(std::current_exception()).as_indirect();
      flow_.changed.notify_all();
    }
  }

  void report() {
    if (!*of_.on_upload) return;
    std::unique_lock lock(flow_.changed);
    const std::uint64_t taken = flow_.taken;
    lock.unlock();
    if (std::exchange(reported_, taken) != taken) (*of_.on_upload)({taken, body_.size()});
  }

  const hop& of_;
  const request_body& body_;
  const running_transfer& running_;
  body_flow& flow_;
  std::uint64_t reported_ = 0;
  std::optional<failure> fault_;  // The lock of the flow guards it.
};

}  // namespace holdfast::http::detail
