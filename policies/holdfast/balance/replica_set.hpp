// Picks a replica for each attempt. Any thread may use it.
//
// It draws two by weight and takes the better, so that callers with the same knowledge do not herd.
// Latencies that are alike count as equal, so that healthy replicas get shares by their weights.
#pragma once

#include <holdfast/balance/lottery.hpp>

#include <list>
#include <mutex>

namespace holdfast::detail {

class replica_set : pinned {
 public:
  /// An `answer` shows that the replica works, but may have taken no real work, as "not found"
  /// does.
  enum class verdict : unsigned char { nothing, success, answer, failure, cut_short, out_of_time };

  /// One attempt's time with a replica, which stays alive for it. A local variable.
  class visit : pinned {
   public:
    /// Picks one, and marks the call with it.
    visit(replica_set& of, const context& ctx);
    ~visit() {
      if (!has_ended_) end(verdict::nothing);
    }

    const call_values& values() const noexcept { return to_->values; }
    void end(verdict found) noexcept;

   private:
    friend replica_set;

    replica_set& of_;
    const context& ctx_;
    replica_state* to_ = nullptr;
    time_point began_ = time_point::max();  // If it is timed.
    bool is_probe_ = false;                 // The replica was ejected, or passed over for long.
    bool has_ended_ = false;
  };

  explicit replica_set(const balance_options& given) { update(given); }

  /// Those that stay keep their state.
  void update(const balance_options& given);
  bool has_untried(const context& ctx) const;
  void read_gauges(const gauge_reader& read) const;

 private:
  bool is_in_use(const replica_state& each) const noexcept {
    return each.weight != 0 && (!each.is_ejected() || ejected_.empty());
  }

  replica_state* pick_first(const context& ctx, bool& is_probe);
  replica_state* pick_again(const context& ctx);
  replica_state* due_for_probe(const environment& env) noexcept;
  static bool is_better(const replica_state& one, const replica_state& than) noexcept;
  bool record(const visit& made, verdict found, time_span took) noexcept;
  bool had_time_enough(time_span took) const noexcept;
  void sort_out() noexcept;

  mutable std::mutex mutex_;
  replica_rules rules_{};
  bool has_affinity_ = false;
  std::list<replica_state> replicas_;  // With those that have left the list, and have attempts.
  replica_lottery in_use_;
  std::vector<replica_state*> ejected_;
  std::uint64_t picks_ = 0;
  time_span last_answer_took_;
};

}  // namespace holdfast::detail
