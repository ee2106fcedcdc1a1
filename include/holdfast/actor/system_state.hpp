// What the actors of one system share. References to them may keep it after the system has gone.
#pragma once

#include <holdfast/actor/options.hpp>
#include <holdfast/core/operation.hpp>
#include <holdfast/runtime/joinable_loop.hpp>

namespace holdfast::detail {

class cell;

class system_state : pinned {
 public:
  system_state(const environment& on, asio::any_io_executor executor, system_options hooks)
      : env(on),
        loop(std::make_shared<joinable_loop>(on, std::move(executor))),
        wants_dead_letters(hooks.on_dead_letter),
        hooks_(std::move(hooks)) {}

  void tell(const dead_letter& letter) noexcept {
    call(hooks_.on_dead_letter, letter, is_in_dead_letter_hook_);
  }

  void tell(const crash_report& crash) noexcept {
    call(hooks_.on_crash_report, crash, is_in_crash_hook_);
  }

  /// Once every actor has stopped: lets go of the user's executor and hooks.
  void close() noexcept {
    loop.reset();
    const std::lock_guard lock(mutex_);
    hooks_ = {.on_crash_report = {}};
  }

  const environment env;
  std::shared_ptr<const joinable_loop> loop;  ///< Only for an actor that has not yet stopped.
  const bool wants_dead_letters;
  std::weak_ptr<const cell> root;

 private:
  // A hook that sends to a stopped actor would otherwise call itself without end.
  template <class News>
  void call(const std::function<void(const News&)>& hook, const News& news,
            bool& is_inside) noexcept {
    const std::lock_guard lock(mutex_);
    if (!hook || std::exchange(is_inside, true)) return;
    call_hook(hook, news);
    is_inside = false;
  }

  std::recursive_mutex mutex_;
  system_options hooks_;
  bool is_in_dead_letter_hook_ = false;
  bool is_in_crash_hook_ = false;
};

}  // namespace holdfast::detail
