// A loop on a thread of its own, for the I/O of work that a destructor may wait for.
//
// That destructor may be holding the only thread of the work's context. With its timers and sockets
// here, the work can end though none of that context's other handlers runs.
#pragma once

#include <holdfast/per_process.hpp>
#include <holdfast/runtime/executor_facts.hpp>
#include <holdfast/runtime/loops.hpp>

namespace holdfast::detail {

/// Ends with the context that it stands in for, and follows that through `notify_fork`.
class side_loop final : public asio::execution_context::service {
 public:
  struct loop_type : asio::io_context {
    using execution_context::shutdown;

    std::thread thread;
    const std::shared_ptr<process_mark> runs_in = std::make_shared<process_mark>();
  };

  using key_type = side_loop;
  static inline asio::execution_context::id id;

  explicit side_loop(asio::execution_context& owner);
  ~side_loop() override;

  static loop_type& of(const asio::any_io_executor& executor);

  /// Where I/O objects that are made on `executor` are served, if that is an io_context; or else
  /// the side loop of its context.
  static asio::io_context& for_io_of(const asio::any_io_executor& executor);

 private:
  void start();
  void shutdown() override;
  void notify_fork(asio::execution_context::fork_event event) override;

  std::unique_ptr<loop_type> loop_ = std::make_unique<loop_type>();
};

}  // namespace holdfast::detail
