// The runs in flight for one store, and who waits for them.
//
// Every caller of a shared run has a seat in its own coroutine frame. A leader's seat is listed
// under its key and holds its joiners' seats, in the order of the time that they have left.
#pragma once

#include <holdfast/sync/nested_wait.hpp>
#include <holdfast/sync/task_condition.hpp>

#include <boost/intrusive/set.hpp>

#include <algorithm>
#include <string>
#include <thread>
#include <typeindex>
#include <unordered_map>

namespace holdfast::detail {

using joiner_hook =
    boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// The table's mutex guards everything here.
class run_seat : public plain_list_hook, public joiner_hook, pinned {
 public:
  enum class status : unsigned char {
    none,
    joined,    ///< In a leader's `joiners`.
    refused,   ///< The run that it was to join is waiting for it.
    leading,   ///< In the table.
    writing,   ///< In the table, storing its value: too late to detach.
    detached,  ///< Leads those it has, but is out of the table and stores nothing.
  };

  run_seat(context& caller, std::type_index of_kind) noexcept
      : ctx(caller), kind(of_kind), woken(caller) {}

  friend bool operator<(const run_seat& a, const run_seat& b) noexcept { return a.rank < b.rank; }

  context& ctx;
  const std::type_index kind;  ///< Only seats of one kind share a run.
  event woken;
  status state = status::none;
  bool is_invalidated = false;  ///< While writing: an invalidation waits for the write to end.
  std::thread::id writer;       ///< Set for a write that holds its thread throughout.
  prospects rank;               ///< As a joiner.
  time_point started;
  time_point joinable_until = time_point::max();
  lineage_ptr identity;
  std::unique_ptr<resource> run;  ///< What the joiners wait for. It passes to the heir.
  nested_wait waiting;
  boost::intrusive::multiset<run_seat, boost::intrusive::base_hook<joiner_hook>,
                             boost::intrusive::constant_time_size<false>>
      joiners;
  std::shared_ptr<const void> outcome;  ///< What the leader gave a joiner.
};

class run_table : pinned {
  using status = run_seat::status;
  using seat_list = intrusive_list<run_seat>;

 public:
  enum class entry : unsigned char { leads, joins, reentrant };

  /// A seat that joins is woken with an outcome, as the new leader, or refused.
  entry enter(run_seat& seat) {
    const std::lock_guard lock(mutex_);
    run_seat* leader = find_leader(seat);
    if (leader != nullptr && leader->state == status::leading && leader->ctx.stop_requested()) {
      hand_over(*leader);
      leader = find_leader(seat);
    }
    if (leader == nullptr) {
      lead(seat);
      return entry::leads;
    }
    seat.rank = seat.ctx.prospects();
    return join(*leader, seat) ? entry::joins : entry::reentrant;
  }

  bool try_lead(run_seat& seat) {
    const std::lock_guard lock(mutex_);
    if (find_leader(seat) != nullptr) return false;
    lead(seat);
    return true;
  }

  /// Gives up whatever place the seat has: a joiner leaves alone, a leader hands over.
  void leave(run_seat& seat) noexcept {
    const std::lock_guard lock(mutex_);
    hand_over(seat);
  }

  /// For a leader whose context has stopped. One that is writing has its value, and carries on.
  void stop_leading(run_seat& seat) noexcept {
    const std::lock_guard lock(mutex_);
    if (seat.state != status::writing) hand_over(seat);
  }

  void limit_joining(run_seat& leader, time_span age) noexcept {
    const std::lock_guard lock(mutex_);
    leader.joinable_until = later(leader.started, age);
  }

  bool is_refused(const run_seat& joiner) noexcept {
    const std::lock_guard lock(mutex_);
    return joiner.state == status::refused;
  }

  bool is_detached(const run_seat& leader) noexcept {
    const std::lock_guard lock(mutex_);
    return leader.state == status::detached;
  }

  /// Whether the leader may store its value. If so, invalidations wait until it has closed.
  bool begin_write(run_seat& leader, std::thread::id writer) noexcept {
    const std::lock_guard lock(mutex_);
    if (leader.state != status::leading) return false;
    leader.state = status::writing;
    leader.writer = writer;
    // Older runs of this key must not overwrite the value with an older one.
    seat_list& runs = runs_.find(leader.ctx.key())->second;
    for (auto older = runs.begin(); &*older != &leader;) {
      run_seat& run = *older++;
      if (run.state == status::leading && may_share(run, leader)) detach(run);
    }
    return true;
  }

  /// Ends the leader's run for newcomers, and says whether any joiner awaits its outcome.
  bool close(run_seat& leader) noexcept {
    const std::lock_guard lock(mutex_);
    if (leader.state != status::writing && leader.ctx.stop_requested()) hand_over(leader);
    if (leader.state == status::none) return false;
    detach(leader);
    leader.identity->release();
    return !leader.joiners.empty();
  }

  void deliver(run_seat& leader, const std::shared_ptr<const void>& outcome) noexcept {
    const std::lock_guard lock(mutex_);
    leader.joiners.clear_and_dispose([&](run_seat* joiner) {
      joiner->state = status::none;
      joiner->waiting.end();
      joiner->outcome = outcome;
      joiner->woken.set();
    });
  }

  /// Detaches the runs of `key`, or all if it is empty, and waits for writes that had begun.
  task<void> detach_all(std::string_view key) {
    const context& ctx = co_await current_context();
    {
      const std::lock_guard lock(mutex_);
      for (run_seat* run : runs_of(key)) {
        if (run->state == status::leading) detach(*run);
        if (run->state == status::writing) run->is_invalidated = true;
      }
    }
    // A write further up this thread's stack has set off this invalidation: it cannot end first.
    const auto is_written = [this, key] {
      return std::ranges::none_of(runs_of(key), [](const run_seat* run) {
        return run->is_invalidated && run->writer != std::this_thread::get_id();
      });
    };
    const bool has_waited = co_await mutex_.wait(is_written);
    if (!has_waited) ctx.stop_failure().raise();
  }

 private:
  struct key_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  static bool may_share(const run_seat& a, const run_seat& b) noexcept {
    return a.kind == b.kind && a.ctx.call().runs.id == b.ctx.call().runs.id;
  }

  std::vector<run_seat*> runs_of(std::string_view key) {
    std::vector<run_seat*> found;
    const auto [first, last] =
        key.empty() ? std::pair(runs_.begin(), runs_.end()) : runs_.equal_range(key);
    for (auto each = first; each != last; ++each) {
      for (run_seat& run : each->second) found.push_back(&run);
    }
    return found;
  }

  // Only the newest run of a kind can be joinable.
  run_seat* find_leader(const run_seat& seat) noexcept {
    const auto runs = runs_.find(seat.ctx.key());
    if (runs == runs_.end()) return nullptr;
    for (auto run = runs->second.rbegin(); run != runs->second.rend(); ++run) {
      if (!may_share(*run, seat)) continue;
      const bool is_too_old = run->ctx.scope().env().passed(run->joinable_until);
      return is_too_old || run->is_invalidated ? nullptr : &*run;
    }
    return nullptr;
  }

  static bool join(run_seat& leader, run_seat& seat) {
    const bool may_wait = seat.waiting.begin(seat.ctx.lineage(), *leader.run);
    seat.state = may_wait ? status::joined : status::refused;
    if (may_wait) leader.joiners.insert(seat);
    return may_wait;
  }

  void lead(run_seat& seat, std::unique_ptr<resource> run = std::make_unique<resource>(1)) {
    seat.run = std::move(run);
    seat.identity = make_recycled<lineage>(seat.ctx.lineage(), *seat.run);
    seat.started = seat.ctx.now();
    runs_[std::string(seat.ctx.key())].push_back(seat);
    seat.state = status::leading;
  }

  void detach(run_seat& leader) noexcept {
    if (leader.state == status::detached) return;
    const auto runs = runs_.find(leader.ctx.key());
    runs->second.erase(runs->second.iterator_to(leader));
    if (runs->second.empty()) runs_.erase(runs);
    leader.state = status::detached;
    if (std::exchange(leader.is_invalidated, false)) mutex_.notify_all();
  }

  void hand_over(run_seat& seat) noexcept {
    if (seat.state == status::joined) {
      take_out(seat);
    } else if (seat.state != status::none && seat.state != status::refused) {
      detach(seat);
      seat.identity->release();
      find_heir(seat);
    }
    seat.state = status::none;
  }

  static run_seat& take_out(run_seat& joiner) noexcept {
    joiner.joiner_hook::unlink();
    joiner.waiting.end();
    joiner.state = status::none;
    return joiner;
  }

  // The orphans go to a newer run if there is one, else the one with the most time leads them. The
  // oldest would have next to none, and nor would its own heir, for as long as calls keep coming.
  void find_heir(run_seat& leader) noexcept {
    auto& orphans = leader.joiners;
    run_seat* const newer = orphans.empty() ? nullptr : find_leader(*orphans.begin());
    while (newer != nullptr && !orphans.empty()) {
      run_seat& orphan = take_out(*orphans.begin());
      if (!join(*newer, orphan)) orphan.woken.set();
    }
    while (!orphans.empty()) {
      run_seat& heir = take_out(*orphans.lower_bound(*orphans.rbegin()));
      if (!heir.ctx.stop_requested()) {
        lead(heir, std::move(leader.run));
        heir.joiners.swap(orphans);
      }
      heir.woken.set();
    }
  }

  task_condition mutex_;
  std::unordered_map<std::string, seat_list, key_hash, std::equal_to<>> runs_;
};

}  // namespace holdfast::detail
