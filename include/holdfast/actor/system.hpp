// The root of a tree of actors, and where they run.
#pragma once

#include <holdfast/actor/behaviour.hpp>

#include <boost/asio/thread_pool.hpp>  // Programs have this name from here.

namespace holdfast {

/// Its destructor stops every actor and waits for them, so no actor of its own may destroy it.
/// The context of an executor that it is given must outlive it. On such an executor, await
/// `shutdown` first: the destructor holds its thread, and runs none but the actors' own handlers.
class actor_system : detail::pinned {
 public:
  /// On threads of its own.
  explicit actor_system(system_options options = {});

  explicit actor_system(asio::any_io_executor executor, system_options options = {})
      : actor_system(std::move(executor), environment(), std::move(options)) {}

  /// On the clock and the loop of `env`.
  explicit actor_system(const environment& env, system_options options = {});

  actor_system(asio::any_io_executor executor, const environment& env, system_options options = {});

  ~actor_system();

  /// Stops every actor, and ends when all have stopped, even if this task is stopped meanwhile. The
  /// destructor then has nothing to wait for.
  task<void> shutdown(stop_mode mode = stop_mode::now) const { return shut_down(root_, mode); }

  /// The parent of the actors that are spawned on the system.
  actor_context<> root() const noexcept { return actor_context<>(root_); }

 private:
  static detail::cell_ptr make_root(const environment& env, asio::any_io_executor executor,
                                    system_options options, bool has_own_threads);
  static task<void> shut_down(detail::cell_ptr root, stop_mode mode);
  void stop_and_wait() const;

  struct own_threads;

  std::unique_ptr<own_threads> threads_;
  const detail::cell_ptr root_;
};

inline actor_parent::actor_parent(const actor_system& system) noexcept
    : actor_parent(system.root()) {}

}  // namespace holdfast
