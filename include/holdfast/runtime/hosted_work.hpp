// An owned task, on a host of its own so that it can outlive the call.
#pragma once

#include <holdfast/runtime/worker_work.hpp>

namespace holdfast::detail {

class asio_host;

class hosted_work : public remote_work {
 protected:
  hosted_work(context& ctx, traits kind)
      : remote_work(ctx, {kind.is_owned, true, kind.is_attempt}) {}
  virtual task<void> perform() = 0;

 private:
  task<void> drive();
  bool launch(context& ctx) override;
  void post_stop() noexcept override;

  asio_host* where_ = nullptr;  // Used only while the task waits.
  std::shared_ptr<batch_workers> batch_;
};

}  // namespace holdfast::detail
