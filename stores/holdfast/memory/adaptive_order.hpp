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

  void expect(memory_entry& newcomer, std::size_t hash, memory_entry* replaced) noexcept override;
  memory_entry& victim(std::span<memory_shard>, const memory_entry& newcomer,
                       const memory_entry*) noexcept override;
  void add(memory_shard&, memory_entry& entry) noexcept override;
  void remove(memory_shard&, memory_entry& entry, std::size_t hash, removal why) noexcept override;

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

  std::size_t size() const noexcept;
  double share_of(std::size_t entries, double weight) const noexcept;
  double share_of(queue_name name, const memory_entry& newcomer) const noexcept;
  double share_in_use(std::size_t more, std::size_t more_weight) const noexcept;
  bool readmits(ghost returned) noexcept;
  void resize_window(double entries) noexcept;
  memory_entry& weakest_of_main() noexcept;
  void link(memory_entry& entry) noexcept;
  void unlink(memory_entry& entry) noexcept;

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
