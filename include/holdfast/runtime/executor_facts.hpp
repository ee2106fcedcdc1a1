// What can be learnt about an executor through Asio's public API: by its type.
#pragma once

#include <holdfast/base/config.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>

namespace holdfast::detail {

struct executor_facts {
  static executor_facts of(const asio::any_io_executor& executor) noexcept;

  /// Whether this thread is running the executor itself.
  bool is_here() const noexcept { return is_on_loop && is_in_strands && !is_detoured; }

  asio::io_context* loop = nullptr;   ///< What it runs on, if that is known to be an io_context.
  asio::thread_pool* pool = nullptr;  ///< The same, if it is a thread_pool.
  bool is_known = false;              ///< It runs on an io_context or a thread_pool.
  bool is_on_loop = false;            ///< This thread is running that.
  bool is_plain = false;              ///< It is the io_context's own executor.
  bool is_strand = false;
  bool is_in_strands = true;   ///< This thread is in each strand on the way to the loop.
  bool is_detoured = false;    ///< A drainable_executor is on that way.
  bool has_side_loop = false;  ///< Its I/O objects are served there, and not by `loop`.
};

}  // namespace holdfast::detail
