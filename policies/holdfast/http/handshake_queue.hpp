// Decides when a TLS transfer may start, so that a burst shares connections and leaves the loop
// time for other work.
//
// An origin with no connection gets one handshake, since HTTP/2 may then carry all its requests.
// It gets more as it gains connections, or as its handshakes stall or fail. Origins take turns.
#pragma once

#include <holdfast/http/transfer.hpp>

#include <algorithm>
#include <deque>

namespace holdfast::http::detail {

/// Its user guards it with a lock.
class handshake_queue {
 public:
  explicit handshake_queue(const connection_pool& pool) noexcept : pool_(pool) {}

  time_point next_round() const noexcept {
    return turns_.empty() ? time_point::max() : next_round_;
  }

  /// Those that have been requeued most often go first, so that none is refused again and again.
  void join(transfer& work) {
    const auto queue = origins_.try_emplace(work.origin()).first;
    transfer_list& waiting = queue->second.waiting;
    const auto is_behind = [&](const transfer& each) { return each.restarts < work.restarts; };
    waiting.insert(work.restarts == 0 ? waiting.end() : std::ranges::find_if(waiting, is_behind),
                   work);
    give_turn(*queue);
  }

  /// For a transfer that has left the queue without starting.
  void leave(const transfer& work) {
    if (const auto queue = origins_.find(work.origin()); queue != origins_.end()) give_turn(*queue);
  }

  /// Its origin starts no other until it is released, which is due at `until`.
  void settle(transfer& work, time_point until) {
    work.settles_at = until;
    ++origins_.at(work.origin()).settling;
  }

  /// For one that has started, and no longer holds up the others.
  void release(transfer& work, bool has_connected) {
    if (!std::exchange(work.holds_handshake, false)) return;
    auto& queue = *origins_.find(work.origin());
    --queue.second.handshakes;
    if (std::exchange(work.settles_at, std::nullopt)) --queue.second.settling;
    queue.second.failures = has_connected ? 0 : queue.second.failures + 1;
    give_turn(queue);
  }

  /// Calls `start` with each transfer that may start now, and `drive` after each few.
  template <std::invocable<transfer&> Start, std::invocable Drive>
  void admit(Start start, Drive drive) {
    if (turns_.empty()) return;
    if (left_ < in_a_round && time_point::clock::now() >= next_round_) left_ = in_a_round;
    while (!turns_.empty() && (left_ != 0 || pool_.has_room(turns_.front()->first))) {
      origin_table::value_type& turn = *turns_.front();
      turns_.pop_front();
      auto& [origin, queue] = turn;
      const std::size_t before = queue.handshakes;
      const std::size_t most =
          std::min(before + std::max<std::size_t>(left_, 1), allowance(origin, queue));
      while (queue.handshakes < most && !queue.waiting.empty()) {
        transfer& work = queue.waiting.front();
        queue.waiting.pop_front();
        work.holds_handshake = true;
        ++queue.handshakes;
        start(work);
      }
      if (queue.handshakes != before) drive();
      if (queue.handshakes > before) {  // The rest have found a connection.
        left_ -= std::min(left_, queue.handshakes - before);
        next_round_ = time_point::clock::now() + pause;
      }
      end_turn(turn);
    }
  }

  /// Moves all that wait to `into`.
  void take_all(transfer_list& into) noexcept {
    for (auto& [origin, queue] : origins_) into.splice(into.end(), queue.waiting);
  }

 private:
  // A handshake takes milliseconds of processor time.
  static constexpr std::size_t in_a_round = 8;
  static constexpr std::chrono::milliseconds pause{5};

  struct origin_queue {
    transfer_list waiting;
    std::size_t handshakes = 0;
    std::size_t failures = 0;
    std::size_t settling = 0;
    bool has_turn = false;
  };
  using origin_table = std::unordered_map<std::string, origin_queue>;

  std::size_t allowance(const std::string& origin, const origin_queue& queue) const noexcept {
    if (queue.settling != 0) return 0;
    return std::max({std::size_t{1}, 4 * pool_.to(origin).size(), 2 * queue.failures});
  }

  // One that needs no handshake does not wait behind those that do.
  void give_turn(origin_table::value_type& queue) {
    if (std::exchange(queue.second.has_turn, true)) return;
    left_ == 0 && pool_.has_room(queue.first) ? turns_.push_front(&queue)
                                              : turns_.push_back(&queue);
  }

  void end_turn(origin_table::value_type& ended) {
    auto& [origin, queue] = ended;
    queue.has_turn = false;
    if (queue.waiting.empty()) {
      if (queue.handshakes == 0) origins_.erase(origins_.find(origin));
    } else if (queue.handshakes < allowance(origin, queue)) {
      give_turn(ended);
    }
  }

  const connection_pool& pool_;
  origin_table origins_;
  std::deque<origin_table::value_type*> turns_;
  std::size_t left_ = in_a_round;
  time_point next_round_;
};

}  // namespace holdfast::http::detail
