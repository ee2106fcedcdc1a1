#pragma once

#include <holdfast/runtime/async_host.hpp>
#include <holdfast/runtime/hosted_work.hpp>

namespace holdfast::detail {

task<void> hosted_work::drive() {
  context& root = co_await current_context();
  call_state call{.batch = batch_ ? &batch_ : nullptr};
  context inside = inner::for_call(root, env_, call);
  if (!begin()) co_return;
  task<void> work = run_in(inside, perform());
  co_await std::move(work);
}

bool hosted_work::launch(context& ctx) {
  where_ = &asio_host::of(ctx);
  if (inner::call(ctx).batch != nullptr) batch_ = *inner::call(ctx).batch;
  make_recycled<async_host>(where_->executor(env_), stop_.get_token(), inheritance(passed_on_))
      ->launch(hosted(drive(), [self = share(this)] { self->end(); }));
  return true;
}

void hosted_work::post_stop() noexcept {
  post_to(where_->executor(env_), job([stop = stop_]() mutable { stop.request_stop(); }));
}

}  // namespace holdfast::detail
