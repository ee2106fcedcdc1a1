// An owned task, on a host of its own so that it can outlive the call.
#pragma once

#include <holdfast/runtime/async_host.hpp>
#include <holdfast/runtime/remote_work.hpp>

namespace holdfast::detail {

class hosted_work : public remote_work {
 protected:
  hosted_work(context& ctx, traits kind)
      : remote_work(ctx, {kind.is_owned, true, kind.is_attempt}) {}
  virtual task<void> perform() = 0;

 private:
  task<void> drive() {
    context& root = co_await current_context();
    call_state call{.batch = batch_ ? &batch_ : nullptr};
    context inner(root, env_, call);
    if (!begin()) co_return;
    task<void> work = perform();
    work.run_in(inner);
    co_await std::move(work);
  }

  bool launch(context& ctx) override {
    executor_ = ctx.scope().where().executor(env_);
    if (ctx.call().batch != nullptr) batch_ = *ctx.call().batch;
    auto done = [self = share(this)](task<void>) { self->end(); };
    make_recycled<async_host_of<void, decltype(done)>>(executor_, stop_.get_token(), passed_on_,
                                                       drive(), std::move(done))
        ->launch({});
    return true;
  }

  void post_stop() noexcept override {
    post_to(executor_, job([stop = stop_]() mutable { stop.request_stop(); }));
  }

  asio::any_io_executor executor_;
  std::shared_ptr<batch_workers> batch_;
};

}  // namespace holdfast::detail
