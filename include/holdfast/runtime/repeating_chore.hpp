// Calls a function at intervals, on the library's threads or on virtual time.
#pragma once

#include <holdfast/core/environment.hpp>

namespace holdfast::detail {

class repeating_chore : pinned {
 public:
  repeating_chore(environment env, time_span interval, job work)
      : state_(std::make_shared<state>(std::move(env), interval, std::move(work))) {
    const std::lock_guard lock(state_->mutex);
    state_->schedule();
  }

  /// Waits for a call that is under way on another thread.
  ~repeating_chore() {
    const std::lock_guard lock(state_->mutex);
    state_->alarm.reset();
  }

 private:
  struct state : std::enable_shared_from_this<state> {
    state(environment on, time_span every, job to_do)
        : env(std::move(on)), interval(every), work(std::move(to_do)) {}

    void schedule() {
      alarm.emplace(background_timers(env), later(env.now(), interval), timer_kind::chore,
                    callback::to<&state::on_due>(*this));
    }

    void on_due() noexcept {
      background_chore(env, [weak = weak_from_this()] {
        if (const auto self = weak.lock()) self->run();
      });
    }

    void run() {
      const std::lock_guard lock(mutex);
      if (alarm) work();
      if (alarm) schedule();
    }

    environment env;
    time_span interval;
    job work;
    std::recursive_mutex mutex;  // The work may destroy the chore.
    std::optional<timer> alarm;
  };

  std::shared_ptr<state> state_;
};

}  // namespace holdfast::detail
