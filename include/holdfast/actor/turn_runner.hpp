// Runs actors' turns on their system's loop.
//
// An actor that a handler wakes runs next on the same thread, which spares a conversation two trips
// through the loop for each exchange. A timer sends it to the loop after all if that handler is
// slow, and ends the conversation's hold on the thread.
#pragma once

#include <holdfast/actor/cell.hpp>
#include <holdfast/actor/system_state.hpp>

namespace holdfast::detail {

class turn_runner : pinned {
 public:
  /// Gives `actor` a turn, soon and never in place.
  static void schedule(const system_state& system, cell_ptr actor) {
    turn_runner* const here = current();
    if (here == nullptr || !here->hold(system, actor)) post(system, std::move(actor));
  }

  /// The same, behind the other work on the loop.
  static void post(const system_state& system, cell_ptr actor) {
    post(*system.loop, system, std::move(actor));
  }

  /// For an actor that is sent more: it should not wait for the sender to end.
  static void hurry(const cell& actor) {
    if (current() != nullptr && current()->last_held_ == &actor) current()->let_go();
  }

  /// Sends the actor that was to run next to the loop.
  void let_go() {
    if (cell_ptr actor = take()) post(*loop_, system_, std::move(actor));
  }

 private:
  enum class slot : unsigned char { empty, full, closed };

  static constexpr std::chrono::milliseconds time_slice{1};

  explicit turn_runner(const system_state& system) noexcept
      : system_(system), outer_(std::exchange(current(), this)) {}
  ~turn_runner() { current() = outer_; }

  HOLDFAST_PER_THREAD static turn_runner*& current() noexcept {
    thread_local constinit turn_runner* runner = nullptr;
    return runner;
  }

  // The actor keeps `system` alive, and the first one outlives the runner.
  static void post(const joinable_loop& loop, const system_state& system, cell_ptr actor) {
    loop.executor().execute([&system, first = std::move(actor)] {
      turn_runner runner(system);
      first->take_turn(runner);
      while (const cell_ptr next = runner.take()) next->take_turn(runner);
    });
  }

  // Never on virtual time, where a real timer would make runs differ.
  bool hold(const system_state& system, cell_ptr& actor) {
    if (&system != &system_ || system.env.simulation() != nullptr) return false;
    if (slot_.load(std::memory_order_relaxed) != slot::empty) return false;
    if (!timer_) {
      loop_ = system.loop;
      timer_.emplace(library_timers(), real_clock::now() + time_slice, timer_kind::chore,
                     callback::to<&turn_runner::close>(*this));
    }
    last_held_ = actor.get();
    held_ = std::move(actor);
    if (change(slot::empty, slot::full)) return true;
    actor = std::move(held_);
    return false;
  }

  cell_ptr take() noexcept {
    if (slot_.load(std::memory_order_relaxed) != slot::full) return nullptr;
    return change(slot::full, slot::empty) ? std::move(held_) : nullptr;
  }

  void close() noexcept {
    if (slot_.exchange(slot::closed) == slot::full) post(*loop_, system_, std::move(held_));
  }

  bool change(slot from, slot to) noexcept { return slot_.compare_exchange_strong(from, to); }

  const system_state& system_;
  turn_runner* const outer_;
  std::shared_ptr<const joinable_loop> loop_;
  const cell* last_held_ = nullptr;
  cell_ptr held_;  // Belongs to whoever changes the slot from full.
  std::atomic<slot> slot_{slot::empty};
  std::optional<timer> timer_;  // Last, so that its callback has ended before the rest goes.
};

}  // namespace holdfast::detail
