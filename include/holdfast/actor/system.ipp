#pragma once

#include <holdfast/actor/system.hpp>
#include <holdfast/actor/system_state.hpp>

namespace holdfast {

/// An io_context, unlike a thread_pool, can be run by a task that joins others in place.
struct actor_system::own_threads {
  explicit own_threads(std::size_t count) : loop(static_cast<int>(count)) {
    while (threads.size() < count) threads.emplace_back([this] { loop.run(); });
  }

  /// Once the loop is out of work.
  void join() {
    stays_open.reset();
    threads.clear();
  }

  asio::io_context loop;
  std::vector<std::jthread> threads;
  asio::executor_work_guard<asio::io_context::executor_type> stays_open{loop.get_executor()};
};

actor_system::actor_system(const environment& env, system_options options)
    : actor_system(detail::background_loop(env).get_executor(), env, std::move(options)) {}

actor_system::actor_system(asio::any_io_executor executor, const environment& env,
                           system_options options)
    : root_(make_root(env, std::move(executor), std::move(options), false)) {}

actor_system::actor_system(system_options options)
    : threads_(std::make_unique<own_threads>(
          options.threads != 0 ? options.threads
                               : std::max(1U, std::thread::hardware_concurrency()))),
      root_(make_root({}, threads_->loop.get_executor(), std::move(options), true)) {}

actor_system::~actor_system() {
  if (root_->system()->is_inherited()) {
    detail::leave_to_parent(threads_);
    return;
  }
  if (!root_->has_stopped()) {
    // On its loop but outside its strand, this is the way in, unless the strand is taken.
    const asio::any_io_executor& executor = root_->system()->loop->executor().inner();
    const detail::executor_facts facts = detail::executor_facts::of(executor);
    if (facts.is_on_loop && !facts.is_in_strands) {
      const auto is_in_place = std::make_shared<std::atomic<bool>>(true);
      asio::prefer(executor, asio::execution::blocking.possibly)
          .execute(detail::job([this, is_in_place, caller = std::this_thread::get_id()] {
            if (*is_in_place && caller == std::this_thread::get_id()) stop_and_wait();
          }));
      *is_in_place = false;
    }
    stop_and_wait();
  }
  if (threads_) threads_->join();
  root_->system()->close();
}

task<void> actor_system::shut_down(detail::cell_ptr root, stop_mode mode) {
  mode == stop_mode::now ? root->stop() : root->drain();
  [[maybe_unused]] const result<void> stopped =
      co_await shielded(with_environment(root->env(), root->until_stopped()));
}

detail::cell_ptr actor_system::make_root(const environment& env, asio::any_io_executor executor,
                                         system_options options, bool has_own_threads) {
  require_set("the actor system's executor", executor);
  const auto init = [] { return detail::no_state{}; };
  const auto handler = [](detail::no_state) {};
  const auto state = std::make_shared<detail::system_state>(env, std::move(executor),
                                                            std::move(options), has_own_threads);
  actor_options guardian;
  guardian.on_child_crash = [](const auto&...) { return directive::stop; };
  const detail::cell_ptr root =
      std::make_shared<detail::behaviour<decltype(init), decltype(handler), detail::no_state>>(
          state, std::move(guardian), init, handler);
  state->root = root;
  root->enter(nullptr);
  return root;
}

void actor_system::stop_and_wait() const {
  using ending = detail::joinable_loop::ending;
  root_->stop();
  const detail::joinable_loop& loop = *root_->system()->loop;
  const ending waited = loop.wait_until([this] { return root_->has_stopped(); }, true);
  if (waited == ending::done) return;
  root_->report({},
                fail(std::runtime_error("its executor does not run, so actors were abandoned: "
                                        "await shutdown() before the system is destroyed")),
                directive::stop);
  root_->system()->skips_after_stop = waited == ending::unanswered;
  root_->abandon();
  while (!root_->has_stopped()) {
    if (!loop.executor().drain_here()) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

}  // namespace holdfast
