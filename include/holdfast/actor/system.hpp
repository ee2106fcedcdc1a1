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
  explicit actor_system(const environment& env, system_options options = {})
      : actor_system(detail::background_loop(env).get_executor(), env, std::move(options)) {}

  actor_system(asio::any_io_executor executor, const environment& env, system_options options = {})
      : root_(make_root(env, std::move(executor), std::move(options), false)) {}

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

  /// An io_context, unlike a thread_pool, can be run by a task that joins others in place.
  struct own_threads {
    explicit own_threads(std::size_t count);

    /// Once the loop is out of work.
    void join() {
      stays_open.reset();
      threads.clear();
    }

    asio::io_context loop;
    std::vector<std::jthread> threads;
    asio::executor_work_guard<asio::io_context::executor_type> stays_open{loop.get_executor()};
  };

  std::unique_ptr<own_threads> threads_;
  const detail::cell_ptr root_;
};

}  // namespace holdfast
