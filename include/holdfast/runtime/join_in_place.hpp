// How a task waits for others where it cannot suspend: in a destructor, while an exception leaves.
#pragma once

#include <holdfast/runtime/joinable_loop.hpp>

#include <boost/asio/thread_pool.hpp>

namespace holdfast::detail {

/// Call it before the others start. On a strand their handlers would queue behind the one that
/// waits, so on all but a plain loop they take a detour from which they can be run early.
inline void prepare_to_join_in_place(context& ctx) {
  if (ctx.scope().where().is_blocking) return;
  auto& where = static_cast<async_host&>(ctx.scope().where());
  const std::type_info& type = where.home().target_type();
  const bool is_plain = type == typeid(asio::io_context::executor_type) ||
                        type == typeid(asio::thread_pool::executor_type);
  if (!is_plain && !where.detour()) {
    where.take_detour(drainable_executor(std::in_place, where.home()));
  }
}

/// Runs the other handlers of this task's thread until `is_done()`, or until none will run again.
template <std::predicate IsDone>
void join_in_place(context& ctx, IsDone is_done) {
  if (ctx.scope().where().is_blocking) {
    return static_cast<blocking_host&>(ctx.scope().where()).serve_until(is_done);
  }
  auto& where = static_cast<async_host&>(ctx.scope().where());
  if (where.is_closed()) return;
  const auto* const detour = where.detour() ? where.detour().target<drainable_executor>() : nullptr;
  joinable_loop(ctx.env(), where.home()).wait_until([&] {
    if (detour != nullptr) detour->drain_here();
    return is_done();
  });
}

}  // namespace holdfast::detail
