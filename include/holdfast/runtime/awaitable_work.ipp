#pragma once

#include <holdfast/runtime/awaitable_work.hpp>

namespace holdfast::detail {

/// Holds what a coroutine's frames point into, until Asio has destroyed them.
struct awaitable_work::on_done {
  using cancellation_slot_type = asio::cancellation_slot;
  cancellation_slot_type get_cancellation_slot() const noexcept { return slot; }
  void operator()(const std::exception_ptr&) const { self->one_has_ended(); }

  std::shared_ptr<void> host;
  std::shared_ptr<awaitable_work> self;
  asio::cancellation_slot slot;
};

bool awaitable_work::launch(context& ctx) {
  host_ = &asio_host::of(ctx);
  strand_ = &host_->serial_executor(env_, kind_.is_owned);
  is_in_batch_ = inner::call(ctx).batch != nullptr;
  spawn(perform(), signal_);
  return true;
}

void awaitable_work::spawn(asio::awaitable<void> body, asio::cancellation_signal& signal) {
  ++running_;
  asio::co_spawn(*strand_, std::move(body),
                 on_done{host_->keep_alive(), share(this), signal.slot()});
}

// The tasks of a batch stay off the strand, where they would hold up each other's awaitables.
void awaitable_work::one_has_ended() {
  if (--running_ != 0) return;
  event* const waiting = end_and_claim();
  if (waiting != nullptr) is_in_batch_ ? host_->post(*waiting) : host_->hand_back(*waiting);
}

void awaitable_work::post_stop() noexcept {
  post_to(*strand_, job([self = share(this)] {
    if (self->has_ended()) return;
    self->stop_.request_stop();
    self->cancel_spawned();
    self->signal_.emit(asio::cancellation_type::terminal);
  }));
}

task<void> await_on_strand(asio::awaitable<void> (*body)(awaitable_watcher&, void*), void* target) {
  struct awaited final : watched_awaitable {
    awaited(context& ctx, decltype(body) to_do, void* of, std::exception_ptr& out)
        : watched_awaitable(ctx, {}), function(to_do), argument(of), reported(out) {}

    asio::awaitable<void> perform() override { return function(*this, argument); }
    void conclude(const std::exception_ptr& error) noexcept override { reported = error; }

    decltype(body) function;
    void* argument;
    std::exception_ptr& reported;
  };

  context& ctx = co_await current_context();
  std::exception_ptr thrown;
  const auto work = make_recycled<awaited>(ctx, body, target, thrown);
  remote_work::visit running(*work, ctx);
  co_await running.wait();
  if (running.leave() != remote_work::ending::ended) ctx.stop_failure().raise();
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace holdfast::detail
