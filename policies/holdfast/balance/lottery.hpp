// Replicas to choose from in proportion to their shares: at random, or by a key.
#pragma once

#include <holdfast/balance/replica_state.hpp>

#include <cmath>

namespace holdfast::detail {

class replica_lottery {
 public:
  void clear() noexcept { entries_.clear(); }
  void reserve(std::size_t count) { entries_.reserve(count); }
  void add(replica_state& each) { entries_.push_back({total() + each.share(), &each}); }
  bool empty() const noexcept { return entries_.empty(); }
  double total() const noexcept { return empty() ? 0 : entries_.back().shares_so_far; }

  /// Two that differ, unless there is only one.
  std::pair<replica_state*, replica_state*> draw(std::uint64_t random) const noexcept {
    const entry& first = at(total() * fraction_in(random));
    const double share = first.state->share();
    const double point = (total() - share) * fraction_in(random >> 32U);
    return {first.state, at(point < first.shares_so_far - share ? point : point + share).state};
  }

  /// By rendezvous hashing, so that a replica that comes or goes moves no keys but its own.
  replica_state* owner_of(std::string_view key) const noexcept {
    const std::uint64_t of_key = stable_hash(key);
    replica_state* owner = nullptr;
    double best = 0;
    for (const entry& each : entries_) {
      const double luck = fraction_in(shared_generator::mixed(of_key ^ each.state->hash));
      // Shares that are equal need no logarithm.
      const bool is_beaten = owner != nullptr && each.state->share() == owner->share()
                                 ? luck > best
                                 : owner == nullptr || std::log(luck) * owner->share() >
                                                           std::log(best) * each.state->share();
      if (is_beaten) std::tie(owner, best) = std::pair(each.state, luck);
    }
    return owner;
  }

 private:
  struct entry {
    double shares_so_far;
    replica_state* state;
  };

  /// Between 0 and 1, from the lower half.
  static double fraction_in(std::uint64_t bits) noexcept {
    return (static_cast<std::uint32_t>(bits) + 0.5) * 0x1p-32;
  }

  // The point is random, so a search with no branch on it is the faster.
  const entry& at(double point) const noexcept {
    const entry* first = entries_.data();
    for (std::size_t left = entries_.size(); left > 1; left -= left / 2) {
      first += static_cast<std::size_t>(first[left / 2 - 1].shares_so_far <= point) * (left / 2);
    }
    return *first;
  }

  std::vector<entry> entries_;
};

}  // namespace holdfast::detail
