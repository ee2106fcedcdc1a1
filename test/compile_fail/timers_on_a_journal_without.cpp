// A journal whose own `append` knows nothing of timers is used for an actor that takes them.
// expect: keeps no timers
#include "common.hpp"

struct own_journal : MemoryJournal {
  task<void> append(std::string_view key, std::uint64_t after, std::vector<journal_record> events);
};

void start(const actor_system& actors, const std::shared_ptr<own_journal>& events) {
  const event_source<int, int> source{.key = "n", .fold = std::plus<>()};
#ifdef MISTAKE
  spawn_persistent<int, timer_due>(actors, events, source, [](int, const auto&) {});
#else
  spawn_persistent<int>(actors, events, source, [](int, const auto&) {});
#endif
}
