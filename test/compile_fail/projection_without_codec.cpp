// A projection's state cannot be saved.
// expect: projection's state is saved as bytes
#include "common.hpp"

#ifdef MISTAKE
struct total {};
#else
using total = int;
#endif

void start(const actor_system& actors, const std::shared_ptr<MemoryJournal>& events) {
  spawn_projection(actors, events, {.name = "total"}, event_feed<int>{}, total{},
                   [](total sum, const recorded<int>&) { return sum; });
}
