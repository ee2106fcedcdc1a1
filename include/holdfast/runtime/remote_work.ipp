#pragma once

#include <holdfast/runtime/remote_work.hpp>

namespace holdfast::detail {

remote_work::visit::visit(remote_work& work, context& ctx) : work_(work), woken_(event_in(ctx)) {
  work.ctx_ = &ctx;
  work.waiting_ = &woken_;
  is_there_ = work.launch(ctx);
  if (!is_there_) {
    work.ending_ = ending::refused;
    woken_.set();
  } else if (!work.has_ended()) {
    try {
      watch_.emplace(inner::scope(ctx), callback::to<&remote_work::on_stop>(work));
    } catch (...) {
      leave();
      throw;
    }
  }
}

remote_work::ending remote_work::visit::leave() noexcept {
  watch_.reset();
  if (std::exchange(is_there_, false)) work_.detach();
  return work_.ending_;
}

remote_work::remote_work(context& ctx, traits kind)
    : kind_(kind),
      env_(ctx.env()),
      passed_on_(inheritance::of(ctx, kind.is_owned)),
      stop_(kind.wants_token ? std::stop_source() : std::stop_source(std::nostopstate)) {
  if (!kind.is_owned || inner::around(ctx).keepers == nullptr) return;
  const std::lock_guard lock(inner::host(ctx).lazy_mutex);
  for (const auto* each = inner::around(ctx).keepers; each != nullptr; each = each->outer)
    kept_.push_back(each->share());
}

bool remote_work::begin() noexcept {
  const std::lock_guard lock(mutex_);
  has_begun_ = ctx_ != nullptr && !ctx_->stop_requested();
  if (has_begun_ && kind_.is_attempt) ctx_->reach_upstream();
  return has_begun_;
}

void remote_work::end() noexcept {
  kept_.clear();
  const std::lock_guard lock(mutex_);
  has_ended_.store(true, std::memory_order_release);
  if (waiting_ != nullptr) waiting_->set();
}

event* remote_work::end_and_claim() noexcept {
  kept_.clear();
  const std::lock_guard lock(mutex_);
  has_ended_.store(true, std::memory_order_release);
  return waiting_ != nullptr && waiting_->claim() ? waiting_ : nullptr;
}

void remote_work::on_stop() noexcept {
  if (was_stopped_.exchange(true)) return;
  post_stop();
  const std::lock_guard lock(mutex_);
  if (kind_.is_owned || !has_begun_) waiting_->set();
}

void remote_work::detach() noexcept {
  {
    const std::lock_guard lock(mutex_);
    ctx_ = nullptr;
    waiting_ = nullptr;
    if (has_begun_) ending_ = has_ended_ ? ending::ended : ending::left_behind;
    if (kind_.is_owned && !has_ended_) left_behind_.emplace();
  }
  detached(ending_ == ending::left_behind);
}

}  // namespace holdfast::detail
