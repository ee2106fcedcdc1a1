#pragma once

#include <holdfast/runtime/worker_work.hpp>

namespace holdfast::detail {

bool worker_work::launch(context& ctx) {
  if (inner::call(ctx).is_background && workers().claimed() >= (workers().cap() + 1) / 2)
    return false;
  if (inner::call(ctx).batch != nullptr) batch_ = *inner::call(ctx).batch;
  // A batch on a worker must not queue: all the others may be waiting as it would.
  const bool may_queue = batch_ && !batch_->is_nested;
  const bool has_claim = !may_queue && workers().try_claim();
  if (!has_claim && !batch_) return false;
  holds_time_.emplace(env_);

  if (has_claim) {
    workers().post([self = share(this)] {
      self->work(self->passed_on_.inside.get());
      workers().release();  // Before the caller wakes, so that its next attempt finds room.
      self->finish();
    });
  } else if (!may_queue && inner::host(ctx).is_blocking) {
    work(passed_on_.inside.get());
    finish();
  } else {
    queued_.begin(passed_on_.inside.get(), workers().turns(),
                  callback::to<&worker_work::hurry>(*this));
    workers().post_in_turn(turn_, [self = share(this)] { self->work_in_turn(); });
  }
  return true;
}

void worker_work::work_in_turn() noexcept {
  queued_.end();
  if (turn_.is_hurried()) {
    work(passed_on_.inside.get());
  } else {
    const auto held = make_recycled<resource_hold>(passed_on_.inside.get(), workers().turns());
    work(held.get());
    held->release();
  }
  workers().end_turn(turn_);
  finish();
}

void worker_work::work(resource_hold* inside) noexcept {
  std::shared_lock<std::shared_mutex> running;
  if (batch_) running = std::shared_lock(batch_->running);
  if (!begin()) return;
  const resource_hold::thread_mark mark(inside);
  is_this_thread() = env_.simulation() != nullptr;
  perform();
}

void worker_work::finish() noexcept {
  end();
  ended_.notify_one();
}

void worker_work::post_stop() noexcept {
  if (stop_.stop_possible()) run_chore([stop = stop_]() mutable { stop.request_stop(); });
}

void worker_work::detached(bool is_running) noexcept {
  if (is_running && !kind_.is_owned) {
    stop_.request_stop();
    std::unique_lock<std::mutex> lock(mutex_);
    ended_.wait(lock, [this] { return has_ended(); });
  }
  holds_time_.reset();
}

}  // namespace holdfast::detail
