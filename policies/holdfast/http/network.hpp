// Sends one hop: chooses what drives it, and sends it again where that is known to be safe.
#pragma once

#include <holdfast/http/stand_in.hpp>
#include <holdfast/http/streamed_transfer.hpp>
#include <holdfast/http/thread_driver.hpp>
#include <holdfast/task.hpp>
#include <holdfast/virtual_time_hold.hpp>

namespace holdfast::http::detail {

/// Objects that are dear to make, kept for the next user. The latest to come back goes out first.
template <class Owner, std::size_t most>
class object_pool {
 public:
  Owner take(const auto&... args) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) return lock.unlock(), Owner(new Owner::element_type(args...));
    Owner taken = std::move(idle_.back());
    idle_.pop_back();
    return taken;
  }

  void give_back(Owner used) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() < most) idle_.push_back(std::move(used));
  }

 private:
  std::mutex mutex_;
  std::vector<Owner> idle_;
};

/// Thread-safe. Each call and each stream keeps it alive, so nothing is in flight when it goes.
class network {
 public:
  explicit network(bool keeps_cookies) {
    [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    traces_frames();
    if (keeps_cookies) jar_.reset(new cookie_jar);
  }

  /// Empty if there are none.
  std::string cookies() const { return jar_ ? jar_->contents() : std::string(); }

  /// With `may_block` the task has its thread to itself.
  task<result<response>> fetch(const hop& next, bool may_block) {
    if (next.options->transport) return ask_transport(next);
    if (!next.reads_stream) return ask_server(next, may_block);
    // The transfer outlasts the attempt.
    auto kept = std::make_shared<const hop>(next);
    return ask_server(*kept, false, kept);
  }

 private:
  // Within one attempt. A server that retires its connections early can refuse a request often.
  static constexpr int most_refusals = 16;
  static constexpr int most_losses = 5;

  struct handles {
    object_pool<transfer_ptr, 256> transfers;
    object_pool<std::unique_ptr<thread_driver>, 64> on_threads;
    driver_list on_loops;
    // A transfer that is paused would hold up the others on its connection.
    driver_list for_streams{false};
  };

  task<result<response>> ask_server(const hop& next, bool may_block,
                                    std::shared_ptr<const hop> kept = {}) {
    context& ctx = co_await current_context();
    const virtual_time_hold hold(ctx.env());
    handles& own = handles_.get();
    bool needs_http_1 = false;
    for (int refusals = 0, losses = 0;;) {
      auto work = own.transfers.take(*next.options, jar_.get());
      work->prepare(next, connect_timeout_in(ctx, *next.options), needs_http_1,
                    refusals + losses != 0);
      work->restarts = refusals;
      if (next.reads_stream || next.streams_body()) {
        std::optional<result<response>> decided =
            co_await streamed_transfer::run(next, kept, work, own.for_streams);
        if (decided) co_return std::move(*decided);
      } else if (may_block && !ctx.may_overlap()) {
        auto driver = own.on_threads.take();
        driver->run(*work, ctx);
        own.on_threads.give_back(std::move(driver));
      } else {
        const running_transfer running(*work, own.on_loops, io_loop_of(ctx));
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

  // libcurl gives an address half of this before it tries the next, so it must fit the attempt. It
  // ends a little later, so that running out of time is the pipeline's own timeout.
  static time_span connect_timeout_in(const context& ctx, const client_options& given) noexcept {
    const time_span left = ctx.env().simulation() == nullptr ? time_span(ctx.remaining()) : forever;
    if (left >= given.connect_timeout) return given.connect_timeout;
    return std::min<time_span>(given.connect_timeout, left + std::chrono::milliseconds(10));
  }

  std::unique_ptr<cookie_jar, delete_unless_inherited> jar_;
  per_process<handles> handles_{[] { return handles(); }};
};

}  // namespace holdfast::http::detail
