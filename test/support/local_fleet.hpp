// A fleet's token bucket on the caller's clock, so that a fleet's limit runs on virtual time.
#pragma once

#include <holdfast/shared_bucket.hpp>

class local_fleet final : public holdfast::shared_bucket {
 public:
  holdfast::task<holdfast::token_grant> reserve(holdfast::token_request request) override {
    const holdfast::context& ctx = co_await holdfast::current_context();
    if (is_down) throw std::runtime_error("the fleet is down");
    const holdfast::time_point taken = std::max(full_at_, ctx.now()) + request.interval;
    const auto wait = std::max<holdfast::time_span>(taken - request.capacity - ctx.now(), {});
    if (wait <= request.max_wait) full_at_ = taken;
    if (wait <= request.max_wait && counts_tokens) ++count_;
    co_return holdfast::token_grant{wait <= request.max_wait, wait, count_};
  }

  bool is_down = false;
  bool counts_tokens = true;

 private:
  holdfast::time_point full_at_;
  std::int64_t count_ = 0;
};
