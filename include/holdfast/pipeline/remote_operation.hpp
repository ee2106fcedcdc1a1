// One attempt of an operation that runs away from its call's task.
#pragma once

#include <holdfast/core/operation.hpp>
#include <holdfast/runtime/hosted_work.hpp>
#include <holdfast/runtime/worker_work.hpp>

namespace holdfast::detail {

/// What the three kinds share: the operation (a copy, if owned), and its outcome.
template <class Work, operation Op>
class operation_work : public Work {
 public:
  using outcome_type = result<value_of_t<Op>>;

  operation_work(context& ctx, Op& op, int attempt)
      : Work(ctx, {is_owned<Op>, !takes_nothing<Op>, true}),
        op_(op),
        key_(takes_info<Op> ? ctx.key() : std::string_view()),
        terms_(takes_info<Op> && inner::terms(ctx) != nullptr ? *inner::around(ctx).terms
                                                              : nullptr),
        info_(this->stop_.get_token(), this->env_, inner::scope(ctx).deadline(), attempt,
              &this->passed_on_.deadline, key_, this->passed_on_.values.get(), terms_.get()),
        argument_(info_) {}

  /// Leaves nothing of the user's for another thread to destroy later.
  outcome_type take_outcome() {
    outcome_type taken = std::move(*outcome_);
    outcome_.reset();
    return taken;
  }

 protected:
  Op& op() noexcept { return *op_; }
  const call_info& info() const noexcept { return info_; }
  const parameter<Op>& argument() const noexcept { return argument_; }
  auto invoke() { return argument_.pass_to(op()); }

  void keep(outcome_type outcome) {
    outcome_.emplace(std::move(outcome));
    op_.reset();
  }

 private:
  std::optional<std::conditional_t<is_owned<Op>, Op, std::reference_wrapper<Op>>> op_;
  std::conditional_t<is_owned<Op> && takes_info<Op>, std::string, std::string_view> key_;
  std::shared_ptr<terms_recorder> terms_;
  call_info info_;
  parameter<Op> argument_;
  std::optional<outcome_type> outcome_;
};

template <class Op>
class remote_operation;

template <plain_function Op>
class remote_operation<Op> final : public operation_work<worker_work, Op> {
  using operation_work<worker_work, Op>::operation_work;

  void perform() noexcept override {
    const function_mark mark(this->info());
    this->keep(outcome_of([this] { return this->invoke(); }));
  }
};

template <operation Op>
  requires is_task<returned_t<Op>>
class remote_operation<Op> final : public operation_work<hosted_work, Op> {
  using operation_work<hosted_work, Op>::operation_work;

  task<void> perform() override {
    this->keep(co_await task_outcome<Op>(this->op(), this->argument()));
  }
};

}  // namespace holdfast::detail
