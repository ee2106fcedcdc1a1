#pragma once

#include <holdfast/pipeline/call.hpp>
#include <holdfast/runtime/async_host.hpp>
#include <holdfast/runtime/initiation.hpp>

namespace holdfast::detail {

std::shared_ptr<chain> chain::make(const keyspace& keys, std::size_t size,
                                   std::string_view section) {
  return std::make_shared<chain>(keys, std::make_shared<char>(), section, size);
}

std::shared_ptr<chain> chain::copy() const { return std::make_shared<chain>(*this); }

inline bool allows_hit(const call_values& own) noexcept {
  return own.get<unshared>() == nullptr && own.get<force_refresh>() == nullptr;
}

bool allows_shortcut(const call_options& given) noexcept {
  return given.within.count() > 0 && allows_hit(given.values);
}

call::call(const call_request& request, context& outer) noexcept
    : state_{.key = request.key,
             .runs = request.way.owner->group(),
             .batch = inner::call(outer).batch,
             .value_type = &request.way.value->type,
             .generation = counted_.number(),
             .own_values = request.options != nullptr ? &request.options->values : nullptr},
      whole_(inner::for_call(outer, request.way.owner->keys.env(), state_)),
      boundary_(whole_),
      inside_(request.options != nullptr ? scope_.emplace(whole_, *request.options).inside()
                                         : whole_),
      is_stopped_(whole_.stop_requested()),
      walk_({&request.way, 0}) {}

call::~call() = default;

bool call::may_take_shortcut() const noexcept {
  return !is_stopped_ && (!scope_ || (!inside_.stop_requested() && allows_hit(*state_.own_values)));
}

bool call::owes_turn() const noexcept {
  return !inner::host(whole_).is_blocking && env().simulation() == nullptr &&
         !in_place_budget::spend();
}

task<void> call::give_turn() {
  event turn = event_in(inside_);
  co_await turn.pass();
}

bool call::start(context&, callback on_end) noexcept {
  if (is_stopped_) walk_.outcome().set_error(inside_.stop_failure());
  return is_stopped_ || walk_.start(inside_, on_end);
}

any_result& call::finish() noexcept {
  any_result& outcome = walk_.outcome();
  if (scope_ && outcome) inside_.discard_if_late(outcome);
  outcome.set_attempts(inside_.attempt() - 1);
  return outcome;
}

any_result run_blocking(const call_request& request, const std::stop_token& stop) {
  const blocked_thread here(stop);
  call running(request, here.root());
  if (!running.start(here.root(), here.waker())) here.wait();
  return std::move(running.finish());
}

kept_request::kept_request(chain_ptr of, const call_request& request, boxed_value op)
    : call_request(request), owner_(std::move(of)), key_(request.key), op_(std::move(op)) {
  key = key_;
  way.op.op = op_.address();
}

kept_request::~kept_request() = default;

task<void> kept_request::run(bool is_answered) {
  if (is_answered) co_return;
  call running(*this, co_await current_context());
  co_await started<call>{&running};
  outcome = std::move(running.finish());
}

bool kept_request::start(asio::any_io_executor&& executor, const std::stop_token& stop,
                         asio::cancellation_slot slot, bool is_answered) {
  host_ = async_host::for_caller(std::move(executor), stop, slot);
  work_.emplace(run(is_answered));
  has_begun_ = host_->is_here();
  has_ended_ = has_begun_ && host_->start(*work_);
  return has_ended_ && in_place_budget::spend();
}

asio::awaitable<void> kept_request::until_ended() {
  const auto hand_over = [this](auto handler) {
    const std::shared_ptr<async_host> host = std::move(host_);
    hosted_ptr work = hosted(std::move(*work_), std::move(handler));
    has_begun_ ? host->take_over(std::move(work), has_ended_) : host->launch(std::move(work));
  };
  return asio::async_initiate<const asio::use_awaitable_t<>, void()>(hand_over,
                                                                     asio::use_awaitable);
}

}  // namespace holdfast::detail
