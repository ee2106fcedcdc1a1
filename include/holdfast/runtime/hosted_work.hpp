// An owned task, on a host of its own so that it can outlive the call.
#pragma once

#include <holdfast/runtime/async_host.hpp>
#include <holdfast/runtime/worker_work.hpp>

namespace holdfast::detail {

class asio_host;

class hosted_work : public remote_work {
 protected:
  hosted_work(context& ctx, traits kind)
      : remote_work(ctx, {kind.is_owned, true, kind.is_attempt}) {}
  virtual task<void> perform() = 0;

 private:
  task<void> drive() {
    context& root = co_await current_context();
    call_state call{.batch = batch_ ? &batch_ : nullptr};
    context inside = inner::for_call(root, env_, call);
    if (!begin()) co_return;
    task<void> work = run_in(inside, perform());
    co_await std::move(work);
  }

  bool launch(context& ctx) override {
    where_ = &asio_host::of(ctx);
    if (inner::call(ctx).batch != nullptr) batch_ = *inner::call(ctx).batch;
    make_recycled<async_host>(where_->executor(env_), stop_.get_token(), inheritance(passed_on_))
        ->launch(hosted(drive(), [self = share(this)] { self->end(); }));
    return true;
  }

  void post_stop() noexcept override {
    post_to(where_->executor(env_), job([stop = stop_]() mutable { stop.request_stop(); }));
  }

  asio_host* where_ = nullptr;  // Used only while the task waits.
  std::shared_ptr<batch_workers> batch_;
};

}  // namespace holdfast::detail
