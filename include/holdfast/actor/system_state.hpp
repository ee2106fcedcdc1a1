// What the actors of one system share. References to them may keep it after the system has gone.
#pragma once

#include <holdfast/actor/cell.hpp>
#include <holdfast/runtime/joinable_loop.hpp>

namespace holdfast::detail {

class system_state : pinned {
 public:
  system_state(const environment& on, asio::any_io_executor executor, system_options hooks,
               bool has_own_threads)
      : env(on),
        loop(std::make_shared<joinable_loop>(on, std::move(executor), has_own_threads)),
        wants_dead_letters(hooks.on_dead_letter),
        home_(loop->home()),
        hooks_(std::move(hooks)) {}

  /// In the child of a fork, which lacks its threads, every actor counts as stopped. Ask before
  /// taking any lock: one of those threads may have held it.
  bool is_inherited() const noexcept { return home_ && home_->is_inherited(); }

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
  std::atomic<bool> skips_after_stop{false};  ///< The last turns run away from its executor.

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

  const std::shared_ptr<const process_mark> home_;
  std::recursive_mutex mutex_;
  system_options hooks_;
  bool is_in_dead_letter_hook_ = false;
  bool is_in_crash_hook_ = false;
};

}  // namespace holdfast::detail
