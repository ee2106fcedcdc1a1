// Sends one hop: chooses what drives it, and sends it again where that is known to be safe.
#pragma once

#include <holdfast/http/drivers.hpp>
#include <holdfast/runtime/io_loop.hpp>
#include <holdfast/virtual_time_hold.hpp>

namespace holdfast::http::detail {

/// Thread-safe. Each call keeps it alive, so nothing is in flight when it goes.
class network : holdfast::detail::pinned {
 public:
  explicit network(const client_options& given) : options_(given) { start_libcurl(); }

  /// With `may_block` the task has its thread to itself.
  task<result<response>> fetch(const hop& next, bool may_block) {
    if (options_.transport) return ask_transport(next);
    return ask_server(next, may_block);
  }

 private:
  // Within one attempt. A server that retires its connections early can refuse a request often.
  static constexpr int most_refusals = 16;
  static constexpr int most_losses = 5;

  /// However the task leaves, libcurl lets go of what it has borrowed from it.
  struct driven : holdfast::detail::pinned {
    driven(std::shared_ptr<loop_driver> by, transfer& what) : driver(std::move(by)), work(what) {}
    ~driven() { driver->remove(work); }

    const std::shared_ptr<loop_driver> driver;
    transfer& work;
  };

  task<result<response>> ask_server(const hop& next, bool may_block) {
    context& ctx = co_await current_context();
    const virtual_time_hold hold(ctx.env());
    drivers& own = drivers_.get();
    bool needs_http_1 = false;
    for (int refusals = 0, losses = 0;;) {
      process_ptr<transfer> work = own.transfers.take(options_);
      work->prepare(next, connect_timeout_in(ctx), needs_http_1);
      work->restarts = refusals;
      if (may_block && !ctx.may_overlap()) {
        process_ptr<thread_driver> driver = own.on_threads.take();
        driver->run(*work, ctx);
        own.on_threads.give_back(std::move(driver));
      } else {
        const driven running(own.start_on(io_loop_of(ctx), *work), *work);
        co_await work->wait_for_answer();
        if (work->lacks_only_body()) co_await work->wait_for_end(transfer::body_deadline(ctx));
      }

      const delivery::fate fate = work->take_fate();
      needs_http_1 = needs_http_1 || work->was_asked_for_http_1();
      if (fate == delivery::fate::stale || fate == delivery::fate::refused) {
        if (fate == delivery::fate::refused) ++refusals;
        if (refusals <= most_refusals && !ctx.stop_requested()) continue;
        co_return failed(errc::connect_failed, next.shown(), "the server did not take the request");
      }
      if (fate == delivery::fate::lost && !next.is_sent_once && !work->was_answered() &&
          ++losses <= most_losses && !ctx.stop_requested()) {
        ++*next.unanswered;
        continue;
      }
      result<response> outcome = work->take_outcome(ctx);
      // A handle remembers a password, and what a failure has left half done.
      if (outcome && work->is_reusable()) own.transfers.give_back(std::move(work));
      co_return outcome;
    }
  }

  task<result<response>> ask_transport(const hop& next) const {
    const request asked = next.as_request();
    result<response> outcome = co_await options_.transport(asked);
    if (!outcome || outcome->body.size() <= options_.max_body_size) co_return outcome;
    if (!next.needs_only_head(*outcome))
      co_return failed(errc::too_large, next.shown(), "its body is beyond max_body_size");
    drop_body(*outcome);
    co_return outcome;
  }

  // libcurl gives an address half of this before it tries the next, so it must fit the attempt. It
  // ends a little later, so that running out of time is the pipeline's own timeout.
  time_span connect_timeout_in(const context& ctx) const noexcept {
    const time_span left = ctx.env().simulation() == nullptr ? time_span(ctx.remaining()) : forever;
    if (left >= options_.connect_timeout) return options_.connect_timeout;
    return std::min<time_span>(options_.connect_timeout, left + std::chrono::milliseconds(10));
  }

  const client_options& options_;
  per_process<drivers> drivers_{[] { return drivers(); }};
};

}  // namespace holdfast::http::detail
