// A link as the other threads see it, and the one thread that all links run on.
#pragma once

#include <holdfast/core/task.hpp>
#include <holdfast/redis/link.hpp>

#include <csignal>
#include <future>

namespace holdfast::detail {

/// Apart from the library's loop, so that no user's coroutine can make Redis seem slow.
struct redis_thread : loop_thread {
  redis_thread() {
    post_job(loop, [] {  // hiredis writes without suppressing SIGPIPE.
      sigset_t broken_pipe;
      sigemptyset(&broken_pipe);
      sigaddset(&broken_pipe, SIGPIPE);
      pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    });
  }
};

class redis_connection : pinned {
 public:
  redis_connection(const redis_options& options, const std::shared_ptr<redis_monitor>& monitor,
                   redis_link::purpose use = {})
      : monitor_(monitor),
        link_(std::make_shared<redis_link>(thread_.loop, options, monitor, std::move(use))) {
    post_job(thread_.loop, [link = link_] { link->connect(); });
  }

  /// Waits for the Redis thread, so that no hook or listener is running afterwards.
  ~redis_connection() {
    if (is_inherited()) return;
    const bool is_on_loop = thread_.loop.get_executor().running_in_this_thread();
    if (is_on_loop) link_->close();
    const auto done = std::make_shared<std::promise<void>>();
    post_job(thread_.loop, [link = link_, done] {
      link->close();
      link->disconnect();
      done->set_value();
    });
    if (!is_on_loop) done->get_future().wait();
  }

  /// Throws a `redis_error`, which it has reported with `key`; or the caller's stop.
  task<redis_reply> ask(redis_command command, std::string_view key) {
    context& ctx = co_await current_context();
    if (ctx.stop_requested()) ctx.stop_failure().raise();
    if (is_inherited()) {
      raise({redis_error::kind::unavailable, "this store was made before a fork: make a new one"},
            key);
    }
    event woken = event_in(ctx);
    redis_queue::waiter waiter(link_->queue(), woken);
    const stop_watch watch(inner::scope(ctx), woken.setter());
    link_->submit(std::move(command), &waiter);
    co_await woken.wait();

    std::optional<redis_queue::answer> answer = waiter.leave();
    if (!answer) ctx.stop_failure().raise();
    if (const auto* error = std::get_if<redis_error>(&*answer)) raise(*error, key);
    auto& reply = std::get<redis_reply>(*answer);
    if (reply.is_error()) raise({redis_error::kind::rejected, reply.text}, key);
    co_return std::move(reply);
  }

  /// Sends a command whose outcome does not matter.
  void tell(redis_command command) {
    if (!is_inherited()) link_->submit(std::move(command), nullptr);
  }

  [[noreturn]] void raise(const redis_error& error, std::string_view key) const {
    monitor_->report(error, key);
    throw error;
  }

 private:
  bool is_inherited() const { return !process_wide<redis_thread>::is_current(thread_); }

  redis_thread& thread_ = process_wide<redis_thread>::get();
  std::shared_ptr<redis_monitor> monitor_;
  std::shared_ptr<redis_link> link_;
};

}  // namespace holdfast::detail
