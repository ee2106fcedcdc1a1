// Picks a replica for each attempt. Any thread may use it.
//
// It draws two by weight and takes the better, so that callers with the same knowledge do not herd.
// Latencies that are alike count as equal, so that healthy replicas get shares by their weights.
#pragma once

#include <holdfast/balance/lottery.hpp>

#include <algorithm>
#include <list>
#include <mutex>
#include <unordered_map>

namespace holdfast::detail {

class replica_set : pinned {
 public:
  /// An `answer` shows that the replica works, but may have taken no real work, as "not found"
  /// does.
  enum class verdict : unsigned char { nothing, success, answer, failure, cut_short, out_of_time };

  /// Names a replica, and says how it was doing before an attempt had ended.
  struct standing {
    std::uint64_t mark;
    int failures_in_row;
  };

  /// One attempt's time with a replica, which stays alive for it. A local variable.
  class visit : pinned {
   public:
    /// Picks one, and marks the call with it.
    visit(replica_set& of, const context& ctx) : of_(of), ctx_(ctx) {
      bool is_timed = false;
      {
        const std::lock_guard lock(of.mutex_);
        // The marks may be another policy's.
        const auto is_tried = [&](const replica_state& each) {
          return ctx.marks().age_of(each.mark) != call_marks::never;
        };
        const bool is_first = ctx.marks().empty() || std::ranges::none_of(of.replicas_, is_tried);
        to_ = is_first ? of.pick_first(ctx, is_probe_) : of.pick_again(ctx);
        ctx.marks().add(to_->mark);
        to_->last_pick = ++of.picks_;
        ++to_->in_flight;
        is_timed = is_probe_ || to_->wants_timing();
      }
      if (is_timed) began_ = ctx.now();
    }

    ~visit() {
      if (!has_ended_) end(verdict::nothing);
    }

    const call_values& values() const noexcept { return to_->values; }

    standing so_far() const {
      const std::lock_guard lock(of_.mutex_);
      return {to_->mark, to_->failures_in_row()};
    }

    void end(verdict found) noexcept {
      has_ended_ = true;
      const time_span took =
          began_ != time_point::max() ? time_span(ctx_.now() - began_) : time_span();
      std::unique_lock lock(of_.mutex_);
      if (to_->weight != 0 && found != verdict::nothing && of_.record(*this, found, took)) {
        const replica_event change{to_->address(), to_->is_ejected(),
                                   to_->is_ejected() ? to_->ejected_for : time_span()};
        lock.unlock();
        ctx_.emit(change);
        lock.lock();
      }
      if (--to_->in_flight == 0 && to_->weight == 0) of_.sort_out();
    }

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
  void update(const balance_options& given) {
    const std::lock_guard lock(mutex_);
    std::unordered_map<std::string_view, replica_state*> known;
    for (replica_state& each : replicas_) known[each.address()] = &each;
    for (const std::string& address : given.replicas) {
      if (!known.contains(address))
        (known[address] = &replicas_.emplace_back(address))->last_pick = picks_;
    }
    in_use_.reserve(replicas_.size());
    ejected_.reserve(replicas_.size());

    for (replica_state& each : replicas_) each.weight = 0;
    for (std::size_t at = 0; at < given.replicas.size(); ++at) {
      known[given.replicas[at]]->weight = given.weights.empty() ? 1 : given.weights[at];
    }
    rules_ = {given.eject_after, given.eject_for, given.max_eject_for, given.ease_in};
    has_affinity_ = given.affinity;
    sort_out();
  }

  /// For an attempt that was recorded as a success, and whose `lasting_work` has failed.
  void revoke_success(const context& ctx, const standing& before) {
    std::unique_lock lock(mutex_);
    const auto to = std::ranges::find(replicas_, before.mark, &replica_state::mark);
    if (to == replicas_.end() || to->weight == 0) return;
    to->resume_row(before.failures_in_row);
    if (!to->fail(rules_, ctx.env(), false)) return;
    const std::string address(to->address());
    const replica_event change{address, true, to->ejected_for};
    sort_out();
    lock.unlock();
    ctx.emit(change);
  }

  bool has_untried(const context& ctx) const {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(replicas_, [&](const replica_state& each) {
      return is_in_use(each) && ctx.marks().age_of(each.mark) == call_marks::never;
    });
  }

  // The reader is the user's, so it runs under no lock.
  void read_gauges(const gauge_reader& read) const {
    std::vector<std::tuple<std::string, std::string_view, int>> all;
    {
      const std::lock_guard lock(mutex_);
      for (const replica_state& each : replicas_) {
        const char* const state = each.is_ejected()     ? "ejected"
                                  : each.is_easing_in() ? "easing_in"
                                                        : "healthy";
        if (each.weight != 0) all.emplace_back(each.address(), state, each.in_flight);
      }
    }
    for (const auto& [address, state, in_flight] : all) {
      for (const std::string_view each : {"healthy", "easing_in", "ejected"}) {
        read({"balance_replicas", "Replicas that are in this state.", each == state ? 1.0 : 0.0,
              "state", each, address});
      }
      read(partition_gauge(address, "balance_in_flight", "Attempts that replicas are serving.",
                           in_flight));
    }
  }

 private:
  bool is_in_use(const replica_state& each) const noexcept {
    return each.weight != 0 && (!each.is_ejected() || ejected_.empty());
  }

  replica_state* pick_first(const context& ctx, bool& is_probe) {
    if (replica_state* const due = ejected_.empty() ? nullptr : due_for_probe(ctx.env())) {
      is_probe = true;
      return due;
    }
    if (has_affinity_ && !ctx.key().empty()) return in_use_.owner_of(ctx.key());
    const auto [first, second] = in_use_.draw(ctx.random()());
    // One that looks bad still gets a fortieth of its share, or it could never show that it is
    // well. But not so much that it would be the 99th percentile.
    const auto passed_over = static_cast<double>(picks_ - first->last_pick);
    is_probe = first->in_flight == 0 && !first->is_ejected() &&
               passed_over > std::max(200.0, 40 * in_use_.total() / first->share());
    return is_probe || !is_better(*second, *first) ? first : second;
  }

  // Of those in use: one that the call has not tried, and that is well if there is such; else the
  // one tried longest ago.
  replica_state* pick_again(const context& ctx) {
    replica_lottery best;
    std::tuple<std::size_t, bool, bool> best_rank{};
    for (replica_state& each : replicas_) {
      if (!is_in_use(each)) continue;
      const std::size_t age = ctx.marks().age_of(each.mark);
      const bool is_usable = !each.is_ejected();
      const std::tuple rank(age == call_marks::never ? age
                            : is_usable              ? age + 1
                                                     : 0,
                            is_usable, has_affinity_ || !each.has_just_failed());
      if (rank > best_rank) best.clear();
      best_rank = std::max(best_rank, rank);
      if (rank == best_rank) best.add(each);
    }
    if (has_affinity_ && !ctx.key().empty()) return best.owner_of(ctx.key());
    const auto [first, second] = best.draw(ctx.random()());
    return is_better(*second, *first) ? second : first;
  }

  // Where calls are few, a probe also waits until it is at most one in a hundred, or long overdue.
  replica_state* due_for_probe(const environment& env) noexcept {
    for (replica_state* const each : ejected_) {
      const bool is_rare = picks_ - each->last_pick >= 100;
      if (!env.passed(is_rare ? each->probe_at : later(each->probe_at, 2.0 * each->ejected_for)))
        continue;
      each->put_off_probe(env);  // It may hang.
      return each;
    }
    return nullptr;
  }

  // A clearly slower replica must have far fewer in flight, as a caller waits for each of them.
  static bool is_better(const replica_state& one, const replica_state& than) noexcept {
    constexpr double noise = 20e-6;
    const double mine = one.latency() + noise;
    const double theirs = than.latency() + noise;
    if (one.is_ejected() != than.is_ejected()) return than.is_ejected();
    if (one.latency() == 0 || than.latency() == 0 || (mine < 1.5 * theirs && theirs < 1.5 * mine)) {
      // One that does no real work always has few in flight.
      if (std::abs(one.answering() - than.answering()) > 0.25) return false;
      return one.in_flight * than.share() < than.in_flight * one.share();
    }
    const double newcomer = 2 / (one.weight + than.weight);
    return mine * mine * (one.in_flight / one.share() + newcomer) <
           theirs * theirs * (than.in_flight / than.share() + newcomer);
  }

  /// Whether the replica has been ejected, or has returned.
  bool record(const visit& made, verdict found, time_span took) noexcept {
    replica_state& to = *made.to_;
    const bool was_ejected = to.is_ejected();
    bool has_changed = false;
    if (found == verdict::success || found == verdict::answer) {
      const bool is_timed = made.began_ != time_point::max();
      if (is_timed && found == verdict::success) to.learn(took, made.is_probe_);
      if (is_timed && found == verdict::answer) last_answer_took_ = took;
      has_changed = to.succeed(rules_, made.ctx_.env(), found == verdict::answer);
    } else if (found == verdict::failure ||
               (found == verdict::out_of_time && had_time_enough(took))) {
      has_changed = to.fail(rules_, made.ctx_.env(), made.is_probe_);
    }
    if (found == verdict::cut_short || found == verdict::out_of_time) to.learn_at_least(took);
    if (has_changed) sort_out();
    return has_changed && (was_ejected || to.is_ejected());
  }

  // A caller in a hurry says nothing against a replica: the fastest would hardly have done better.
  bool had_time_enough(time_span took) const noexcept {
    double fastest = 0;
    for (const replica_state& each : replicas_) {
      const bool is_known = each.latency() != 0 && !each.is_ejected();
      if (is_known && (fastest == 0 || each.latency() < fastest)) fastest = each.latency();
    }
    if (fastest == 0) fastest = std::chrono::duration<double>(last_answer_took_).count();
    return fastest != 0 && std::chrono::duration<double>(took).count() >= 1.2 * fastest;
  }

  // If most are ejected, the fault is more likely this process's, or one that they all share.
  void sort_out() noexcept {
    replicas_.remove_if(
        [](const replica_state& each) { return each.weight == 0 && each.in_flight == 0; });
    in_use_.clear();
    ejected_.clear();
    std::size_t listed = 0;
    for (replica_state& each : replicas_) {
      if (each.weight != 0) ++listed;
      if (each.weight != 0 && each.is_ejected()) ejected_.push_back(&each);
    }
    if (2 * ejected_.size() > listed) ejected_.clear();
    for (replica_state& each : replicas_) {
      if (is_in_use(each)) in_use_.add(each);
    }
  }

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
