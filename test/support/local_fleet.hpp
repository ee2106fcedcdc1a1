// A fleet's token bucket on the caller's clock, so that a fleet's limit runs on virtual time.
#pragma once

#include <holdfast/shared_bucket.hpp>

class local_fleet final : public holdfast::shared_bucket {
 public:
  holdfast::task<holdfast::token_grant> reserve(holdfast::token_request request) override {
    const holdfast::context& ctx = co_await holdfast::current_context();
    const holdfast::time_point taken = std::max(full_at_, ctx.now()) + request.interval;
    const auto wait = std::max<holdfast::time_span>(taken - request.capacity - ctx.now(), {});
    if (wait <= request.max_wait) full_at_ = taken;
    co_return holdfast::token_grant{wait <= request.max_wait, wait};
  }

 private:
  holdfast::time_point full_at_;
};
