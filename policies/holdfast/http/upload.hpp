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
    std::unique_lock lock(flow_.changed);
    const std::uint64_t sent = running_.work.is_decided() || flow_.head ? flow_.taken : 0;
    lock.unlock();
    if (!fault_) report(sent);
    co_return fault_;
  }

 private:
  // Beside `feed`, since the body's source may be slow while the server has long answered.
  task<void> watch(task_group& group) {
    using namespace std::chrono_literals;
    const context& ctx = co_await current_context();
    const time_span idle = of_.options->idle_timeout;
    const time_span between_looks = std::min<time_span>(idle / 8, *of_.on_upload ? 100ms : 1000ms);
    std::uint64_t taken = 0;
    const auto has_news = [&] {
      return is_over() || (*of_.on_upload && flow_.taken - taken >= piece_size);
    };
    group.start(feed());
    std::uint64_t moved = 0;
    for (time_point moved_at = ctx.now();;) {
      co_await flow_.changed.wait(has_news, later(ctx.now(), between_looks));
      const std::uint64_t delivered = running_.driver->delivered_of(running_.work);
      std::unique_lock lock(flow_.changed);
      if (is_over() || ctx.stop_requested()) co_return;
      taken = flow_.taken;
      // A deadline, if there is one, says how long the server may think.
      const bool is_excused = (flow_.is_starved && !flow_.is_full) ||
                              (flow_.is_all_taken() && ctx.deadline() != time_point::max());
      const std::uint64_t so_far = taken + delivered + flow_.pieces_heard;
      if (std::exchange(moved, so_far) != so_far || is_excused) moved_at = ctx.now();
      if (ctx.now() - moved_at >= idle) fault_ = gone_idle(of_.shown(), idle);
      lock.unlock();
      report(std::min(taken, delivered));
    }
  }

  bool is_over() const noexcept {
    return fault_ || running_.work.is_decided() || (flow_.head && flow_.is_all_taken());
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
      }
    } catch (...) {
      if (ctx.stop_requested()) co_return;
      const std::lock_guard lock(flow_.changed);
      fault_ = fail(std::current_exception()).as_indirect();
      flow_.changed.notify_all();
    }
  }

  void report(std::uint64_t done) {
    if (*of_.on_upload && done > reported_) (*of_.on_upload)({reported_ = done, body_.size()});
  }

  const hop& of_;
  const request_body& body_;
  const running_transfer& running_;
  body_flow& flow_;
  std::uint64_t reported_ = 0;
  std::optional<failure> fault_;  // The lock of the flow guards it.
};

}  // namespace holdfast::http::detail
