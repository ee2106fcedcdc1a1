#pragma once

#include <holdfast/base/hook.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/repeating_chore.hpp>
#include <holdfast/runtime/background.hpp>

namespace holdfast {

struct repeating_chore::state : std::enable_shared_from_this<state> {
  state(environment on, time_span every, detail::job to_do)
      : env(std::move(on)), interval(every), work(std::move(to_do)) {}

  void schedule() {
    alarm.emplace(detail::background_timers(env), later(env.now(), interval),
                  detail::timer_kind::chore, detail::callback::to<&state::on_due>(*this));
  }

  void on_due() noexcept {
    detail::background_chore(env, [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->run();
    });
  }

  void run() {
    const std::lock_guard lock(mutex);
    if (alarm) call_hook(work);
    if (alarm) schedule();
  }

  environment env;
  time_span interval;
  detail::job work;
  std::recursive_mutex mutex;  // The work may destroy the chore.
  std::optional<detail::timer> alarm;
};

repeating_chore::repeating_chore(environment env, time_span interval, std::function<void()> work)
    : state_(std::make_shared<state>(std::move(env), interval, std::move(work))) {
  require_positive("the chore's interval", interval);
  require_set("the chore's work", state_->work);
  const std::lock_guard lock(state_->mutex);
  state_->schedule();
}

repeating_chore::~repeating_chore() {
  const std::lock_guard lock(state_->mutex);
  state_->alarm.reset();
}

}  // namespace holdfast
