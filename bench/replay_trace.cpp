// Replays big-endian 32-bit keys from standard input through the memory stores and an exact LRU,
// and prints a table row for each capacity given as an argument.
#include <holdfast/adaptive_store.hpp>
#include <holdfast/lru_store.hpp>

#include <array>
#include <iomanip>
#include <iostream>
#include <span>

#include "locked_lru.hpp"

namespace {

using trace = std::vector<std::string>;

template <holdfast::sync_store Store>
int hits_in(Store& store, const trace& keys) {
  int hits = 0;
  for (const std::string& key : keys)
    store.template get<int>(key) ? void(++hits) : store.set(key, 0);
  return hits;
}

template <holdfast::sync_store Store>
double percent_in(Store& store, const trace& keys) {
  return 100.0 * hits_in(store, keys) / static_cast<double>(keys.size());
}

/// Loops over new keys, twice as many as fit, for 100 times `capacity` in requests. Gives the hit
/// ratio of one more round.
double percent_in_loop(holdfast::AdaptiveStore& store, std::size_t capacity,
                       const std::string& name) {
  trace round;
  for (std::size_t n = 0; n < 2 * capacity; ++n) round.push_back(name + std::to_string(n));
  for (int n = 0; n < 50; ++n) hits_in(store, round);
  return percent_in(store, round);
}

void print_row(const trace& keys, std::size_t capacity) {
  locked_lru exact(capacity);
  int exact_hits = 0;
  for (const std::string& key : keys) exact.get(key) ? void(++exact_hits) : exact.add(key, 0);

  holdfast::LruStore lru({.max_size = capacity});
  const int lru_hits = hits_in(lru, keys);
  holdfast::AdaptiveStore cold({.max_size = capacity});
  holdfast::AdaptiveStore used({.max_size = capacity});
  percent_in_loop(used, capacity, "before:");

  std::cout << std::fixed << std::setprecision(1) << "| " << keys.size() << " | " << capacity
            << " | " << exact_hits << " | " << lru_hits << " | "
            << 100.0 * lru_hits / static_cast<double>(keys.size()) << "% | "
            << percent_in(cold, keys) << "% | " << percent_in(used, keys) << "% | "
            << percent_in_loop(used, capacity, "after:") << "% |\n";
}

}  // namespace

int main(int argc, char** argv) {
  trace keys;
  for (std::array<char, 4> key{}; std::cin.read(key.data(), key.size());) {
    keys.emplace_back(key.data(), key.size());
  }
  if (keys.empty() || std::cin.gcount() != 0) {
    std::cerr << "the trace is not a whole number of 32-bit keys\n";
    return 1;
  }
  for (const char* argument : std::span(argv + 1, argv + argc))
    print_row(keys, std::stoul(argument));
}
