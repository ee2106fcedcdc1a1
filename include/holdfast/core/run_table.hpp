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
  entry enter(run_member& member, bool may_join);
  bool try_lead(run_member& member);

  /// Gives up whatever place the member has: a joiner leaves alone, a leader hands over.
  void leave(run_member& member) noexcept;

  /// For a leader whose context has stopped. One that is writing has its value, and carries on.
  void stop_leading(run_member& member) noexcept;
  void limit_joining(run_member& leader, time_span age) noexcept;
  bool is_refused(const run_member& joiner) noexcept;
  bool is_detached(const run_member& leader) noexcept;

  /// Whether the leader may store its value. If so, invalidations wait until it has closed.
  bool begin_write(run_member& leader, std::thread::id writer) noexcept;

  /// Ends the leader's run for newcomers, and says whether any joiner awaits its outcome.
  bool close(run_member& leader) noexcept;

  /// To the joiners whose marks are at most `latest_mark`. The rest are handed over.
  void deliver(run_member& leader, const std::shared_ptr<const void>& outcome,
               std::uint64_t latest_mark) noexcept;

  /// Detaches the runs of `key`, or all if it is empty, and waits for writes that had begun.
  task<void> detach_all(std::string_view key);

 private:
  struct key_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  static bool may_share(const run_member& a, const run_member& b) noexcept;
  std::vector<run_member*> runs_of(std::string_view key);
  run_member* find_leader(const run_member& member) noexcept;
  static bool join(run_member& leader, run_member& member);
  void lead(run_member& member, std::unique_ptr<resource> run = std::make_unique<resource>(1));
  void detach(run_member& leader) noexcept;
  void hand_over(run_member& member) noexcept;
  static run_member& take_out(run_member& joiner) noexcept;
  void find_heir(run_member& leader) noexcept;

  task_condition mutex_;
  std::unordered_map<std::string, member_list, key_hash, std::equal_to<>> runs_;
};

}  // namespace holdfast::detail
