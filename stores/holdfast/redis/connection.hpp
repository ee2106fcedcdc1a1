// A store's way to Redis, as the other threads see it.
#pragma once

#include <holdfast/redis/router.hpp>

#include <future>

namespace holdfast::redis_detail {

/// A handle: its copies share the servers' links, until one of them is closed.
class redis_connection {
 public:
  explicit redis_connection(const redis_options& options)
      : setup_(std::make_shared<redis_setup>(options)),
        router_(std::make_shared<redis_router>(setup_)) {
    post_job(setup_->loop(), [router = router_] { router->open(); });
  }

  redis_setup& setup() const noexcept { return *setup_; }
  const redis_names& names() const noexcept { return setup_->names; }
  redis_router& router() const noexcept { return *router_; }

  /// Waits for the Redis thread, so that no function of the user's is running afterwards.
  void close() const {
    if (setup_->is_inherited()) return;
    setup_->monitor.mute();
    setup_->credentials.close();
    const auto done = std::make_shared<std::promise<void>>();
    post_job(setup_->loop(), [router = router_, done] {
      router->close();
      done->set_value();
    });
    if (!setup_->loop().get_executor().running_in_this_thread()) done->get_future().wait();
  }

  /// Throws only the caller's stop.
  task<redis_answer> try_ask(redis_command command) const {
    context& ctx = co_await current_context();
    if (ctx.stop_requested()) ctx.stop_failure().raise();
    if (setup_->is_inherited()) {
      co_return refusal(redis_error::kind::unavailable,
                        "this store was made before a fork: make a new one");
    }
    awaited_reply<redis_answer> waiter;
    const time_span patience = patience_for(command, ctx);
    router_->submit(std::make_shared<redis_request>(
        redis_request{std::move(command), {}, waiter.sender(), patience}));
    result<redis_answer> answer = co_await waiter.wait(patience);
    if (answer) co_return std::move(*answer);
    if (ctx.stop_requested()) ctx.stop_failure().raise();
    co_return redis_answer{.error = redis_error(redis_error::kind::timeout,
                                                "no answer within half of the call's time")};
  }

  /// Throws a `redis_error` too, which it has reported with `key`.
  task<redis_reply> ask(redis_command command, std::string_view key) const {
    task<redis_answer> asked = try_ask(std::move(command));
    redis_answer answer = co_await std::move(asked);
    if (answer.error) raise(*answer.error, key);
    co_return std::move(answer.reply);
  }

  /// Sends a command that no task waits for. `then` runs on the Redis thread.
  void tell(redis_command command, redis_request::callback then = {}) const {
    if (setup_->is_inherited()) return;
    router_->submit(
        std::make_shared<redis_request>(redis_request{std::move(command), std::move(then)}));
  }

  [[noreturn]] void raise(const redis_error& error, std::string_view key) const {
    setup_->monitor.report(error, key);
    throw error;
  }

  /// See `shared_store`.
  std::shared_ptr<void> watch(change_listener& listener, time_span patience) const {
    const auto made = std::make_shared<redis_watch>(setup_, listener, patience);
    if (setup_->is_inherited()) return made;
    post_job(setup_->loop(), [router = router_, made] { router->add(made); });
    return {made.get(), [setup = setup_, router = router_, made](void*) {
              if (setup->is_inherited()) return;
              made->mute();
              post_job(setup->loop(), [router, made] { router->remove(made); });
            }};
  }

 private:
  // Virtual time would run out at once, while the answer is on its way.
  static time_span patience_for(const redis_command& command, const context& ctx) noexcept {
    const bool is_bounded = command.is_dispensable && ctx.deadline() != time_point::max() &&
                            ctx.env().simulation() == nullptr;
    return is_bounded ? std::max<time_span>(ctx.remaining() / 2, std::chrono::milliseconds(10))
                      : forever;
  }

  redis_setup_ptr setup_;
  std::shared_ptr<redis_router> router_;
};

}  // namespace holdfast::redis_detail
