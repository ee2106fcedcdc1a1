// A projection's state has the type of its initial value, which is narrower than the fold's.
// expect: does not fit its projection
#include "common.hpp"

void start(const actor_system& actors, const std::shared_ptr<MemoryJournal>& events) {
  const auto sum = [](long so_far, const recorded<int>& each) { return so_far + each.event; };
#ifdef MISTAKE
  spawn_projection(actors, events, {.name = "sum"}, event_feed<int>{}, 0, sum);
#else
  spawn_projection(actors, events, {.name = "sum"}, event_feed<int>{}, 0L, sum);
#endif
}
