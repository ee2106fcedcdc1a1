// Runs seeded fault simulations. Usage: COUNT [FIRST_SEED]. A single seed prints its history.
#include <holdfast/codec.hpp>

#include <cstdlib>
#include <new>

#include "world.hpp"

namespace {

long live_allocations = 0;  // No run starts a thread.

struct verdict {
  const char* violation;
  std::size_t history;
  bool has_leaked;
};

verdict run_once(std::uint64_t seed, bool is_verbose) {
  constexpr std::array scenarios{simulate_pipeline, simulate_pipeline, simulate_pipeline,
                                 simulate_pipeline, simulate_batch,    simulate_subscription,
                                 simulate_actors,   simulate_actors,   simulate_cache,
                                 simulate_cache,    simulate_entities};
  const long before = live_allocations;
  auto sim = std::make_unique<world>(seed, is_verbose);
  constexpr std::uint64_t recovery_every = 21;  // These make a hundred times as many calls.
  constexpr std::uint64_t actor_recovery_every = 101;
  if (seed % recovery_every == 0) {
    simulate_recovery(*sim);
  } else if (seed % actor_recovery_every == 0) {
    simulate_actor_recovery(*sim);
  } else {
    scenarios.at(seed % scenarios.size())(*sim);
  }
  const char* const violation = sim->violation();
  const std::size_t history = sim->history();
  sim.reset();
  return {violation, history, live_allocations != before};
}

// What lasts as long as the process is allocated only once, so a second run tells it from a leak.
const char* violation_of(std::uint64_t seed, bool is_verbose) {
  const verdict first = run_once(seed, is_verbose);
  if (first.violation != nullptr || (!first.has_leaked && seed % 17 != 0)) return first.violation;
  const verdict second = run_once(seed, false);
  if (second.history != first.history) return "the seed does not replay";
  return second.has_leaked ? "a frame or some other allocation is left" : nullptr;
}

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  void* const block = std::malloc(std::max<std::size_t>(size, 1));
  if (block == nullptr) throw std::bad_alloc();
  ++live_allocations;
  return block;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  if (block != nullptr) --live_allocations;
  std::free(block);
}

void operator delete(void* block, std::size_t) noexcept { operator delete(block); }

int main(int argc, char** argv) {
  const auto count = codec<std::uint64_t>::decode(argc > 1 ? argv[1] : "");
  const auto first = codec<std::uint64_t>::decode(argc > 2 ? argv[2] : "1");
  if (!count || *count == 0 || !first || argc > 3) {
    std::cerr << "usage: simulate COUNT [FIRST_SEED]    (whole numbers; COUNT is 1 or more)\n";
    return 2;
  }
  static std::uint64_t seed = 0;
  std::set_terminate([] {
    std::cout << "seed " << seed << ": the run ended the process"
              << std::endl;  // NOLINT(performance-avoid-endl)
    std::abort();
  });
  constexpr int most_failures = 10;
  int failures = 0;
  for (seed = *first; seed - *first < *count && failures < most_failures; ++seed) {
    const char* const violation = violation_of(seed, *count == 1);
    if (violation == nullptr) continue;
    ++failures;
    std::cout << "seed " << seed << ": " << violation << '\n' << std::flush;
  }
  std::cout << seed - *first << " seeds, " << failures << " failed\n";
  return failures == 0 ? 0 : 1;
}
