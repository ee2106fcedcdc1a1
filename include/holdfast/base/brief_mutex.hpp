// A mutex that may live on the stack or in a recycled frame.
#pragma once

#include <holdfast/base/config.hpp>

#include <mutex>

#ifdef HOLDFAST_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace holdfast::detail {

#ifdef HOLDFAST_THREAD_SANITIZER
/// ThreadSanitizer does not see the end of a `std::mutex` whose memory is not freed. It would take
/// the next one at that address for the same, and report a lock order that does not exist.
struct brief_mutex : std::mutex {
  ~brief_mutex() { __tsan_mutex_destroy(native_handle(), 0); }
};
#else
using brief_mutex = std::mutex;
#endif

}  // namespace holdfast::detail
