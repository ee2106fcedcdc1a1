// The worker threads, and the owned operations that calls have left behind.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/gauge.hpp>
#include <holdfast/runtime/background.hpp>

#include <condition_variable>

namespace holdfast {

namespace detail {

/// Counts one operation as left behind for as long as it lives.
class left_behind : pinned {
 public:
  left_behind() { add(1); }
  ~left_behind() { add(-1); }

  static bool wait_for_none(time_point deadline);
  static long count();

 private:
  struct tally {
    std::mutex mutex;
    std::condition_variable changed;
    long count = 0;
  };

  static void add(int change);
};

}  // namespace detail

/// How many plain functions may run on workers at once: 1,024 unless set.
/// Past it an attempt fails at once with `errc::overloaded`.
inline std::size_t max_workers() { return detail::workers().cap(); }

void set_max_workers(std::size_t count);

/// Those of the whole process: its workers, and the work that is left behind.
void read_process_gauges(const gauge_reader& read);

/// Waits, in real time, until every operation left behind has ended and its arguments are
/// destroyed. False if some remain after `timeout`.
bool drain(time_span timeout);

}  // namespace holdfast
