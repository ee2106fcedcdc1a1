// A transfer whose request or response has a streamed body. It always runs on a loop.
#pragma once

#include <holdfast/http/unread_body.hpp>
#include <holdfast/http/upload.hpp>
#include <holdfast/task.hpp>
#include <holdfast/virtual_time_hold.hpp>

namespace holdfast::http::detail {

class streamed_transfer {
 public:
  /// Gives nothing if the outcome is in `work`, as for any transfer. Otherwise it gives a failure
  /// of the request's body, or a head whose unread body has taken over `work` and `kept`.
  static task<std::optional<result<response>>> run(const hop& next,
                                                   const std::shared_ptr<const hop>& kept,
                                                   transfer_ptr& work, driver_list& drivers) try {
    context& ctx = co_await current_context();
    const request_body body(next);
    const bool has_bytes = next.streams_body() && next.method != "HEAD" && body.size() != 0;
    if (has_bytes) work->send_from_flow(body.size());
    auto running = std::make_unique<running_transfer>(*work, drivers, io_loop_of(ctx));
    if (has_bytes) {
      upload sending(next, body, *running);
      const std::optional<failure> fault = co_await sending.run();
      if (fault) co_return *fault;
    }
    co_await work->wait_for_answer();
    if (work->lacks_only_body()) co_await work->wait_for_end(transfer::body_deadline(ctx));

    std::unique_lock lock(work->flow.changed);
    std::optional<response> head = work->flow.head;
    lock.unlock();
    if (!head) {
      running.reset();
      // If the head has come just now, its body is cut off.
      if (work->flow.head) co_return ctx.stop_failure();
      co_return std::nullopt;
    }
    auto receiving = std::make_unique<parts>(kept, std::move(work), std::move(running));
    attach(*head, pieces_of(std::move(receiving)), false);
    co_return std::move(*head);
  } catch (...) {
    co_return fail(std::current_exception()).as_indirect();
  }

 private:
  /// Each needs those before it.
  struct parts {
    parts(std::shared_ptr<const hop> of, transfer_ptr by, std::unique_ptr<running_transfer> on)
        : sent(std::move(of)), work(std::move(by)), running(std::move(on)) {}

    std::shared_ptr<const hop> sent;
    transfer_ptr work;
    std::unique_ptr<running_transfer> running;
  };

  static stream<std::string> pieces_of(std::unique_ptr<parts> from) {
    for (;;) {
      std::string piece = co_await next_piece(*from);
      if (piece.empty()) co_return;
      co_yield std::move(piece);
    }
  }

  /// Empty at the end.
  static task<std::string> next_piece(const parts& from) {
    const context& ctx = co_await current_context();
    const virtual_time_hold hold(ctx.env());
    transfer& work = *from.work;
    body_flow& flow = work.flow;
    const bool has_news =
        co_await flow.changed.wait([&] { return !flow.incoming.empty() || work.ending(); });
    if (!has_news) ctx.stop_failure().raise();

    std::unique_lock lock(flow.changed);
    std::string piece = std::exchange(flow.incoming, {});
    if (piece.empty() && work.ending() != CURLE_OK) work.why_failed(ctx).raise();
    // A quick transfer is spared growing its buffer step by step.
    if (piece.size() >= piece_size / 4 && !work.ending()) flow.incoming.reserve(piece.size());
    const bool is_paused = std::exchange(flow.is_full, false);
    lock.unlock();
    if (is_paused) from.running->driver->resume(work);
    co_return piece;
  }
};

}  // namespace holdfast::http::detail
