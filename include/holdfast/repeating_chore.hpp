// Calls a function at intervals, on the library's threads or on virtual time.
#pragma once

#include <holdfast/base/hook.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/runtime/background.hpp>

namespace holdfast {

/// Runs `work` once on a thread of the library's, where it may block. It must not throw.
void start_chore(std::function<void()> work);

/// `interval` runs from the end of one call to the start of the next. What `work` throws is
/// dropped.
class repeating_chore : detail::pinned {
 public:
  repeating_chore(environment env, time_span interval, std::function<void()> work);

  /// Waits for a call that is under way on another thread.
  ~repeating_chore();

 private:
  struct state : std::enable_shared_from_this<state> {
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

  std::shared_ptr<state> state_;
};

}  // namespace holdfast
