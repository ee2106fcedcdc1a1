// Where a task's sockets belong.
#pragma once

#include <holdfast/runtime/asio_host.hpp>
#include <holdfast/runtime/side_loop.hpp>

namespace holdfast {

/// The `io_context` that the task runs on, so that its I/O needs no other thread. For a blocking
/// call, another kind of executor, virtual time, or work that a destructor may wait for, it is one
/// that the library runs.
inline asio::io_context& io_loop_of(const context& ctx) {
  if (ctx.env().simulation() != nullptr) return detail::library_loop();
  return detail::side_loop::for_io_of(detail::asio_host::of(ctx).executor(ctx.env()));
}

}  // namespace holdfast
