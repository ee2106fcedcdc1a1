// Evicts by recency and frequency, in a proportion that follows the workload.
//
// As in S3-FIFO, a new key waits in a queue, the window, and moves to the main queue if it is used
// there. The main queue is a clock, in which uses buy further turns. As in LIRS, an evicted key
// that comes back enters the main queue only if its last use is later than that of the entry it
// would push out, which keeps a loop from flushing the store. As in ARC, those returns also say
// which of the two queues is too short.
//
// Time is counted in new keys. A hit only marks its entry, so the queues need no shards.
#pragma once

#include <holdfast/memory/eviction_order.hpp>
#include <holdfast/memory/ghost_table.hpp>

#include <algorithm>

namespace holdfast::detail {

class adaptive_order final : public eviction_order {
 public:
  adaptive_order(std::size_t max_size, std::size_t max_weight) noexcept
      : share_of_entry_(1 / static_cast<double>(max_size)),
        share_of_weight_(1 / static_cast<double>(max_weight)) {}

  void touch(memory_shard&, memory_entry& entry) noexcept override { count_use(entry); }

  void expect(memory_entry& newcomer, std::size_t hash, memory_entry* replaced) noexcept override {
    if (replaced != nullptr) {
      newcomer.queue = replaced->queue;
      newcomer.last_use.store(replaced->last_use.load(relaxed), relaxed);
      set_credit(newcomer, replaced->credit.load(relaxed));
      count_use(newcomer);
      unlink(*replaced);
      leaving_ = replaced;
      return;
    }

    const std::uint64_t now = now_.load(relaxed) + 1;
    now_.store(now, relaxed);
    burst_.store(std::max<std::size_t>(size() / 50, 1), relaxed);
    newcomer.last_use.store(now, relaxed);

    // Ghosts matter only to a store that is nearly full, which also shows how many entries fit.
    if (const double used = share_in_use(1, newcomer.weight); used >= 0.8) {
      ghosts_.fit(static_cast<std::size_t>(static_cast<double>(size() + 1) / used));
    }
    const ghost returned = ghosts_.take(hash, now);
    if (returned.was == ghost::kind::outdated) set_credit(newcomer, one_turn);
    const bool is_readmitted = readmits(returned);
    newcomer.queue = main;
    if (!is_readmitted && share_of(main, newcomer) > 1 - window_share_) newcomer.queue = window;
  }

  memory_entry& victim(std::span<memory_shard>, const memory_entry& newcomer,
                       const memory_entry*) noexcept override {
    auto& waiting = queues_[window].entries;
    while (!waiting.empty() &&
           (queues_[main].entries.empty() || share_of(window, newcomer) > window_share_)) {
      memory_entry& oldest = waiting.front();
      if (oldest.credit.load(relaxed) < one_turn) return oldest;
      unlink(oldest);
      oldest.queue = main;
      set_credit(oldest, 0);
      link(oldest);
    }
    return weakest_of_main();
  }

  void add(memory_shard&, memory_entry& entry) noexcept override { link(entry); }

  void remove(memory_shard&, memory_entry& entry, std::size_t hash, removal why) noexcept override {
    if (&entry == leaving_) {
      leaving_ = nullptr;
      return;
    }
    unlink(entry);
    const auto remember = [&](ghost::kind was) {
      ghosts_.remember(hash, {was, entry.last_use.load(relaxed)}, now_.load(relaxed));
    };
    if (why == removal::evicted) {
      remember(entry.queue == main ? ghost::kind::left_main : ghost::kind::left_window);
    } else if (share_in_use(0, 0) < 0.125) {
      ghosts_.clear();  // Whatever comes back will find room.
    } else if (why == removal::outdated &&
               (entry.queue == main || entry.credit.load(relaxed) >= one_turn)) {
      remember(ghost::kind::outdated);
    }
  }

 private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;
  static constexpr int one_turn = 8;
  static constexpr int most_credit = 3 * one_turn;

  enum queue_name : std::uint8_t { window, main };

  struct queue {
    intrusive_list<memory_entry, true> entries;
    std::size_t weight = 0;
  };

  static void set_credit(memory_entry& entry, int credit) noexcept {
    entry.credit.store(static_cast<std::uint8_t>(std::min(credit, int{most_credit})), relaxed);
  }

  /// Uses that come close together are mostly one piece of work, and earn little. A race with the
  /// clock's hand miscounts one use, which is harmless.
  void count_use(memory_entry& entry) noexcept {
    const std::uint64_t now = now_.load(relaxed);
    const bool is_apart = now - entry.last_use.load(relaxed) >= burst_.load(relaxed);
    if (is_apart) entry.last_use.store(now, relaxed);
    const int credit = entry.credit.load(relaxed);
    if (credit < most_credit) set_credit(entry, credit + (is_apart ? one_turn : 1));
  }

  std::size_t size() const noexcept {
    return queues_[window].entries.size() + queues_[main].entries.size();
  }

  // Of the store's room, by whichever of its two bounds is nearer.
  double share_of(std::size_t entries, double weight) const noexcept {
    return std::max(static_cast<double>(entries) * share_of_entry_, weight * share_of_weight_);
  }

  double share_of(queue_name name, const memory_entry& newcomer) const noexcept {
    const bool joins = newcomer.queue == name;
    return share_of(queues_[name].entries.size() + (joins ? 1 : 0),
                    static_cast<double>(queues_[name].weight) +
                        static_cast<double>(joins ? newcomer.weight : 0));
  }

  double share_in_use(std::size_t more, std::size_t more_weight) const noexcept {
    const auto weight = static_cast<double>(queues_[window].weight + queues_[main].weight);
    return share_of(size() + more, weight + static_cast<double>(more_weight));
  }

  // A miss that a slightly longer queue would have been spared moves the boundary by a whole entry,
  // and weaker evidence by a tenth of one.
  bool readmits(ghost returned) noexcept {
    if (returned.was == ghost::kind::none) return false;
    if (returned.was == ghost::kind::outdated || queues_[main].entries.empty()) return true;

    const std::uint64_t rival_use = weakest_of_main().last_use.load(relaxed);
    const auto age = static_cast<double>(now_.load(relaxed) - returned.last_use);
    if (returned.last_use <= rival_use) {
      const auto rival_age = static_cast<double>(now_.load(relaxed) - rival_use);
      // A main queue that turns over quickly holds nothing popular, and more room would not help
      // it.
      const bool nearly_stayed = returned.was == ghost::kind::left_main && age < 2 * rival_age &&
                                 age > 3 * static_cast<double>(size());
      resize_window(nearly_stayed ? -1 : -0.1);
      return false;
    }
    if (returned.was == ghost::kind::left_window) {
      const double window_needed = age / static_cast<double>(size());
      if (window_needed < window_share_ + 0.15) {
        resize_window(1);
      } else if (window_needed < 1) {
        resize_window(0.1);
      }
    }
    return true;
  }

  void resize_window(double entries) noexcept {
    window_share_ = std::clamp(window_share_ + entries / static_cast<double>(size()), 0.01, 0.95);
  }

  // Turns the clock until an entry cannot pay. The turn is bounded, so that no write takes long.
  memory_entry& weakest_of_main() noexcept {
    auto& entries = queues_[main].entries;
    // A long window means that recency predicts best, and then old uses would keep dead entries.
    const bool keeps_change = window_share_ <= 0.3;
    for (int passed = 0; passed < 256; ++passed) {
      memory_entry& first = entries.front();
      const int credit = first.credit.load(relaxed);
      if (credit < one_turn) break;
      set_credit(first, keeps_change ? credit - one_turn : 0);
      entries.splice(entries.end(), entries, entries.begin());
    }
    return entries.front();
  }

  void link(memory_entry& entry) noexcept {
    queues_[entry.queue].entries.push_back(entry);
    queues_[entry.queue].weight += entry.weight;
  }

  void unlink(memory_entry& entry) noexcept {
    queue& from = queues_[entry.queue];
    from.entries.erase(from.entries.iterator_to(entry));
    from.weight -= entry.weight;
  }

  double share_of_entry_;
  double share_of_weight_;
  double window_share_ = 0.1;
  std::array<queue, 2> queues_;
  const memory_entry* leaving_ = nullptr;  // It is being replaced, and has left its queue.
  ghost_table ghosts_;
  // All that a hit reads.
  alignas(64) std::atomic<std::uint64_t> now_{0};
  std::atomic<std::uint64_t> burst_{1};
};

}  // namespace holdfast::detail
