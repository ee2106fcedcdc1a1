// The runs in flight for one store, and who waits for them.
//
// Every caller of a shared run has a member in its own coroutine frame. A leader's member is listed
// under its key and holds its joiners' entries, in the order of the time that they have left.
#pragma once

#include <holdfast/per_process.hpp>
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

/// A run's purpose, and the type of its value.
using run_kind = std::pair<std::type_index, std::type_index>;

/// The table's mutex guards everything here.
class run_member : public plain_list_hook, public joiner_hook, pinned {
 public:
  enum class status : unsigned char {
    none,
    joined,    ///< In a leader's `joiners`.
    refused,   ///< The run that it was to join is waiting for it.
    leading,   ///< In the table.
    writing,   ///< In the table, storing its value: too late to detach.
    detached,  ///< Leads those it has, but is out of the table and stores nothing.
  };

  run_member(context& caller, run_kind of_kind) noexcept
      : ctx(caller), kind(of_kind), woken(event_in(caller)) {}

  friend bool operator<(const run_member& a, const run_member& b) noexcept {
    return a.rank < b.rank;
  }

  context& ctx;
  const run_kind kind;        ///< Only entries of one kind share a run.
  const process_mark home{};  ///< A run from before a fork may never end in the child.
  event woken;
  status state = status::none;
  bool is_invalidated = false;  ///< While writing: an invalidation waits for the write to end.
  std::thread::id writer;       ///< Set for a write that holds its thread throughout.
  prospects rank;               ///< As a joiner.
  std::uint64_t mark = 0;       ///< As a joiner.
  time_point started;
  time_point joinable_until = time_point::max();
  hold_ptr identity;
  std::unique_ptr<resource> run;  ///< What the joiners wait for. It passes to the heir.
  nested_wait waiting;
  boost::intrusive::multiset<run_member, boost::intrusive::base_hook<joiner_hook>,
                             boost::intrusive::constant_time_size<false>>
      joiners;
  std::shared_ptr<const void> outcome;  ///< What the leader gave a joiner.
};

class run_table : pinned {
  using status = run_member::status;
  using member_list = intrusive_list<run_member>;

 public:
  enum class entry : unsigned char { leads, joins, reentrant };

  /// A member that joins is woken with an outcome, as the new leader, or refused.
  entry enter(run_member& member, bool may_join) {
    const std::lock_guard lock(mutex_);
    run_member* leader = may_join ? find_leader(member) : nullptr;
    if (leader != nullptr && leader->state == status::leading && leader->ctx.stop_requested()) {
      hand_over(*leader);
      leader = find_leader(member);
    }
    if (leader == nullptr) {
      lead(member);
      return entry::leads;
    }
    member.rank = inner::prospects(member.ctx);
    return join(*leader, member) ? entry::joins : entry::reentrant;
  }

  bool try_lead(run_member& member) {
    const std::lock_guard lock(mutex_);
    if (find_leader(member) != nullptr) return false;
    lead(member);
    return true;
  }

  /// Gives up whatever place the member has: a joiner leaves alone, a leader hands over.
  void leave(run_member& member) noexcept {
    const std::lock_guard lock(mutex_);
    hand_over(member);
  }

  /// For a leader whose context has stopped. One that is writing has its value, and carries on.
  void stop_leading(run_member& member) noexcept {
    const std::lock_guard lock(mutex_);
    if (member.state != status::writing) hand_over(member);
  }

  void limit_joining(run_member& leader, time_span age) noexcept {
    const std::lock_guard lock(mutex_);
    leader.joinable_until = later(leader.started, age);
  }

  bool is_refused(const run_member& joiner) noexcept {
    const std::lock_guard lock(mutex_);
    return joiner.state == status::refused;
  }

  bool is_detached(const run_member& leader) noexcept {
    const std::lock_guard lock(mutex_);
    return leader.state == status::detached;
  }

  /// Whether the leader may store its value. If so, invalidations wait until it has closed.
  bool begin_write(run_member& leader, std::thread::id writer) noexcept {
    const std::lock_guard lock(mutex_);
    if (leader.state != status::leading) return false;
    leader.state = status::writing;
    leader.writer = writer;
    // Older runs of this key must not overwrite the value with an older one.
    member_list& runs = runs_.find(leader.ctx.key())->second;
    for (auto older = runs.begin(); &*older != &leader;) {
      run_member& run = *older++;
      if (run.state == status::leading && may_share(run, leader)) detach(run);
    }
    return true;
  }

  /// Ends the leader's run for newcomers, and says whether any joiner awaits its outcome.
  bool close(run_member& leader) noexcept {
    const std::lock_guard lock(mutex_);
    if (leader.state != status::writing && leader.ctx.stop_requested()) hand_over(leader);
    if (leader.state == status::none) return false;
    detach(leader);
    leader.identity->release();
    return !leader.joiners.empty();
  }

  /// To the joiners whose marks are at most `latest_mark`. The rest are handed over.
  void deliver(run_member& leader, const std::shared_ptr<const void>& outcome,
               std::uint64_t latest_mark) noexcept {
    const std::lock_guard lock(mutex_);
    for (auto each = leader.joiners.begin(); each != leader.joiners.end();) {
      run_member& joiner = *each++;
      if (joiner.mark > latest_mark) continue;
      take_out(joiner).outcome = outcome;
      joiner.woken.set();
    }
    find_heir(leader);
  }

  /// Detaches the runs of `key`, or all if it is empty, and waits for writes that had begun.
  task<void> detach_all(std::string_view key) {
    const context& ctx = co_await current_context();
    {
      const std::lock_guard lock(mutex_);
      for (run_member* run : runs_of(key)) {
        if (run->state == status::leading) detach(*run);
        if (run->state == status::writing && !run->home.is_inherited()) run->is_invalidated = true;
      }
    }
    // A write further up this thread's stack has set off this invalidation: it cannot end first.
    const auto is_written = [this, key] {
      return std::ranges::none_of(runs_of(key), [](const run_member* run) {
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

  static bool may_share(const run_member& a, const run_member& b) noexcept {
    return !a.home.is_inherited() && a.kind == b.kind &&
           inner::call(a.ctx).runs.id == inner::call(b.ctx).runs.id;
  }

  std::vector<run_member*> runs_of(std::string_view key) {
    std::vector<run_member*> found;
    const auto [first, last] =
        key.empty() ? std::pair(runs_.begin(), runs_.end()) : runs_.equal_range(key);
    for (auto each = first; each != last; ++each) {
      for (run_member& run : each->second) found.push_back(&run);
    }
    return found;
  }

  // Only the newest run of a kind can be joinable.
  run_member* find_leader(const run_member& member) noexcept {
    const auto runs = runs_.find(member.ctx.key());
    if (runs == runs_.end()) return nullptr;
    for (auto run = runs->second.rbegin(); run != runs->second.rend(); ++run) {
      if (!may_share(*run, member)) continue;
      const bool is_too_old = run->ctx.env().passed(run->joinable_until);
      return is_too_old || run->is_invalidated ? nullptr : &*run;
    }
    return nullptr;
  }

  static bool join(run_member& leader, run_member& member) {
    const bool may_wait = member.waiting.begin(inner::hold(member.ctx), *leader.run);
    member.state = may_wait ? status::joined : status::refused;
    if (may_wait) leader.joiners.insert(member);
    return may_wait;
  }

  void lead(run_member& member, std::unique_ptr<resource> run = std::make_unique<resource>(1)) {
    member.run = std::move(run);
    member.identity = make_recycled<resource_hold>(inner::hold(member.ctx), *member.run);
    member.started = member.ctx.now();
    runs_[std::string(member.ctx.key())].push_back(member);
    member.state = status::leading;
  }

  void detach(run_member& leader) noexcept {
    if (leader.state == status::detached) return;
    const auto runs = runs_.find(leader.ctx.key());
    runs->second.erase(runs->second.iterator_to(leader));
    if (runs->second.empty()) runs_.erase(runs);
    leader.state = status::detached;
    if (std::exchange(leader.is_invalidated, false)) mutex_.notify_all();
  }

  void hand_over(run_member& member) noexcept {
    if (member.state == status::joined) {
      take_out(member);
    } else if (member.state != status::none && member.state != status::refused) {
      detach(member);
      member.identity->release();
      find_heir(member);
    }
    member.state = status::none;
  }

  static run_member& take_out(run_member& joiner) noexcept {
    joiner.joiner_hook::unlink();
    joiner.waiting.end();
    joiner.state = status::none;
    return joiner;
  }

  // The orphans go to a newer run if there is one, else the one with the most time leads them. The
  // oldest would have next to none, and nor would its own heir, for as long as calls keep coming.
  void find_heir(run_member& leader) noexcept {
    auto& orphans = leader.joiners;
    run_member* const newer = orphans.empty() ? nullptr : find_leader(*orphans.begin());
    while (newer != nullptr && !orphans.empty()) {
      run_member& orphan = take_out(*orphans.begin());
      if (!join(*newer, orphan)) orphan.woken.set();
    }
    while (!orphans.empty()) {
      run_member& heir = take_out(*orphans.lower_bound(*orphans.rbegin()));
      if (!heir.ctx.stop_requested()) {
        lead(heir, std::move(leader.run));
        heir.joiners.swap(orphans);
      }
      heir.woken.set();
    }
  }

  task_condition mutex_;
  std::unordered_map<std::string, member_list, key_hash, std::equal_to<>> runs_;
};

}  // namespace holdfast::detail
