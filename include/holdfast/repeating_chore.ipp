#pragma once

#include <holdfast/repeating_chore.hpp>

namespace holdfast {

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
