// A loop for the I/O of work that a destructor may wait for, on a context that is no io_context.
//
// Only an io_context can be run from inside one of its handlers. On any other, a destructor on the
// only thread would wait for ever for a timer or a socket of the work that it joins.
#pragma once

#include <holdfast/runtime/executor_facts.hpp>
#include <holdfast/runtime/loops.hpp>

namespace holdfast::detail {

/// Ends with the context that it stands in for.
class side_loop final : public asio::execution_context::service {
 public:
  using key_type = side_loop;
  static inline asio::execution_context::id id;

  HOLDFAST_DECL explicit side_loop(asio::execution_context& owner);
  HOLDFAST_DECL ~side_loop() override;

  /// The io_context that `executor` runs on, or else the side loop of its context.
  HOLDFAST_DECL static asio::io_context& for_io_of(const asio::any_io_executor& executor);

 private:
  struct closable_loop : asio::io_context {
    using execution_context::shutdown;
  };

  HOLDFAST_DECL void shutdown() override;

  closable_loop loop_;
  std::thread thread_;
};

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/runtime/side_loop.ipp>
#endif
