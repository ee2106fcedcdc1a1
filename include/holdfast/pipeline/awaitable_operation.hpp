// One attempt of an operation that is an Asio awaitable.
#pragma once

#include <holdfast/pipeline/remote_operation.hpp>
#include <holdfast/runtime/awaitable_work.hpp>

namespace holdfast::detail {

template <operation Op>
  requires is_awaitable<returned_t<Op>>
class remote_operation<Op> final
    : public operation_work<awaitable_work_of<awaited_t<returned_t<Op>>>, Op> {
  using awaited = awaited_t<returned_t<Op>>;
  using operation_work<awaitable_work_of<awaited>, Op>::operation_work;

  asio::awaitable<awaited> call() override { return this->invoke(); }

  void succeed(stored_t<awaited>&& returned) override {
    this->keep(outcome_of([&] { return static_cast<awaited>(std::move(returned)); }));
  }

  void fail_with(const std::exception_ptr& thrown) override { this->keep(fail(thrown)); }
};

}  // namespace holdfast::detail
