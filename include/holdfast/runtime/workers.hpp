// The worker threads, and the owned operations that calls have left behind.
#pragma once

#include <holdfast/runtime/loops.hpp>
#include <holdfast/base/require.hpp>

#include <condition_variable>

namespace holdfast {

namespace detail {

/// Counts one operation as left behind for as long as it lives.
class left_behind : pinned {
 public:
  left_behind() { add(1); }
  ~left_behind() { add(-1); }

  static bool wait_for_none(time_point deadline) {
    tally& all = process_wide<tally>::get();
    std::unique_lock lock(all.mutex);
    return all.changed.wait_until(lock, deadline, [&] { return all.count == 0; });
  }

 private:
  struct tally {
    std::mutex mutex;
    std::condition_variable changed;
    long count = 0;
  };

  static void add(int change) {
    tally& all = process_wide<tally>::get();
    const std::lock_guard lock(all.mutex);
    all.count += change;
    if (all.count == 0) all.changed.notify_all();
  }
};

}  // namespace detail

/// How many plain functions may run on workers at once: 1,024 unless set.
/// Past it an attempt fails at once with `errc::overloaded`.
inline std::size_t max_workers() { return detail::workers().cap(); }

inline void set_max_workers(std::size_t count) {
  require_positive("max_workers", count);
  detail::workers().set_cap(count);
}

/// Waits, in real time, until every operation left behind has ended and its arguments are
/// destroyed. False if some remain after `timeout`.
inline bool drain(time_span timeout) {
  return detail::left_behind::wait_for_none(later(detail::real_clock::now(), timeout));
}

}  // namespace holdfast
