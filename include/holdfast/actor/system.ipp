#pragma once

#include <holdfast/actor/system.hpp>

namespace holdfast {

actor_system::own_threads::own_threads(std::size_t count) : loop(static_cast<int>(count)) {
  while (threads.size() < count) threads.emplace_back([this] { loop.run(); });
}

actor_system::actor_system(system_options options)
    : threads_(std::in_place, options.threads != 0
                                  ? options.threads
                                  : std::max(1U, std::thread::hardware_concurrency())),
      root_(make_root({}, threads_->loop.get_executor(), std::move(options))) {}

actor_system::~actor_system() {
  root_->stop();
  wait_for_root();
  if (threads_) threads_->join();
  root_->system()->close();
}

detail::cell_ptr actor_system::make_root(const environment& env, asio::any_io_executor executor,
                                         system_options options) {
  require_set("the actor system's executor", executor);
  const auto init = [] { return detail::no_state{}; };
  const auto handler = [](detail::no_state) {};
  const auto state =
      std::make_shared<detail::system_state>(env, std::move(executor), std::move(options));
  actor_options guardian;
  guardian.on_child_crash = [](const auto&...) { return directive::stop; };
  const detail::cell_ptr root =
      std::make_shared<detail::behaviour<decltype(init), decltype(handler), detail::no_state>>(
          state, std::move(guardian), init, handler);
  state->root = root;
  root->enter(nullptr);
  return root;
}

// Nothing tells whether anyone still runs a loop that has not stopped, except its progress.
void actor_system::wait_for_root() const {
  constexpr std::chrono::milliseconds patience{100};
  constexpr int most_unanswered = 20;
  const detail::joinable_loop& loop = *root_->system()->loop;
  const detail::drainable_executor& queue = loop.executor();
  std::weak_ptr<void> probe;
  for (int unanswered = 0;;) {
    const std::size_t before = queue.progress();
    if (loop.wait_until([this] { return root_->has_stopped(); }, patience)) return;
    if (queue.progress() != before || queue.drain_here()) continue;
    if (probe.expired()) {
      probe = loop.probe();
      unanswered = 0;
    }
    const bool is_deserted = !threads_ && ++unanswered > most_unanswered && queue.is_idle();
    if (!is_deserted && !loop.has_stopped()) continue;
    std::this_thread::sleep_for(patience);  // For what is obeying its stop on another thread.
    if (!queue.drain_here()) root_->abandon();
  }
}

}  // namespace holdfast
