// One breaker's decisions: a state machine, driven by what became of recent calls.
#pragma once

#include <holdfast/circuit_breaker.hpp>
#include <holdfast/circuit_breaker/sliding_window.hpp>
#include <holdfast/circuit_breaker/timeout_judge.hpp>

namespace holdfast::detail {

/// Each change of state starts an era, and a call's result counts only in the era that let it in.
class circuit {
 public:
  struct rules {
    double failure_ratio;
    std::uint64_t min_calls;
    time_span window;
    time_span open_for;
    time_span slow_call_threshold;
    double slow_call_ratio;
    int probes;
    time_span max_open_for;
  };

  struct pass {
    std::uint64_t era = 0;    ///< Zero if the call is refused.
    std::uint64_t probe = 0;  ///< Zero unless it is one.
    time_span wait{};         ///< Until a refused call could be a probe.
  };

  /// A call's time with the upstream. Hedges further in may write it at once.
  struct visit {
    bool has_begun() const noexcept { return began.load(relaxed) != time_point::min(); }
    bool is_timed() const noexcept { return has_begun() && began.load(relaxed) != untimed; }

    time_span allowed() const noexcept {
      const time_point end = deadline.load(relaxed);
      return end == time_point::max() ? forever : time_span(end - began.load(relaxed));
    }

    time_span took(time_point now) const noexcept {
      return std::max<time_span>(std::min(now, deadline.load(relaxed)) - began.load(relaxed), {});
    }

    std::atomic<time_point> began{time_point::min()};
    std::atomic<time_point> deadline{time_point::max()};
  };

  enum class verdict : unsigned char {
    nothing,
    success,
    failure,
    timeout,          ///< At a deadline further in.
    callers_timeout,  ///< At a deadline further out, which the breaker sees as a call comes in.
  };

  circuit(const rules& given, std::string name)
      : name_(std::move(name)),
        slow_from_(given.slow_call_threshold),
        rules_(given),
        window_(given.window),
        judge_(given.window) {}

  bool is_forced() const noexcept { return is_forced_; }

  /// Whether an order for this partition came after the one that forces all.
  std::atomic<bool> is_exempt{false};

  circuit_state state() const {
    const std::lock_guard lock(mutex_);
    const bool may_probe = state_ == circuit_state::open && env_.passed(next_probe_);
    return may_probe ? circuit_state::half_open : state_;
  }

  bool is_at_rest(time_point now) const {
    const std::lock_guard lock(mutex_);
    return !is_forced_ && !is_exempt && (state_ == circuit_state::closed || next_probe_ <= now);
  }

  // These two need no lock, and serve a closed breaker's successes. If one fails, call the next.
  pass try_admit() const noexcept { return {closed_era_}; }
  HOLDFAST_HOT bool try_record_success(const pass& given, const visit& made,
                                       const environment& env) noexcept {
    if (given.era != closed_era_ || judge_.has_doubts()) return false;
    if (made.is_timed()) {
      const time_point now = env.now();
      if (judge_.is_news(made.took(now), now) || is_slow(made, now)) return false;
    }
    return window_.try_add_success(env);
  }

  /// A probe keeps out the next for `open_for`, unless that has more time than it had.
  pass admit(const context& ctx, state_change_event& change) {
    const std::lock_guard lock(mutex_);
    if (state_ == circuit_state::closed) return {era_};
    const time_span wait = ctx.env().time_until(next_probe_);
    const time_span allowed = ctx.remaining();
    const bool is_beside_others = free_probes_ > 0 && wait.count() != 0;
    if (wait.count() != 0 && !is_beside_others &&
        !timeout_judge::is_longer(allowed, probe_allowed_))
      return {.wait = wait};
    const bool starts_round = state_ == circuit_state::open || wait.count() == 0;
    if (state_ == circuit_state::open) change = become(circuit_state::half_open);
    free_probes_ = std::max((starts_round ? missing_successes_ : free_probes_) - 1, 0);
    next_probe_ = later(ctx.now(), rules_.open_for);
    probe_allowed_ = is_beside_others ? std::max(probe_allowed_, allowed) : allowed;
    return {era_, ++probes_};
  }

  /// The attempt in `ctx` has reached the upstream. With no deadline, a few are timed as samples.
  HOLDFAST_HOT void begin(visit& made, const context& ctx) noexcept {
    constexpr std::uint64_t samples = 8;
    const time_point deadline = ctx.deadline();
    const bool is_timed = deadline != time_point::max() || window_.streak() < samples ||
                          slow_from_.load(relaxed) != forever;
    made.deadline.store(deadline, relaxed);
    made.began.store(is_timed ? ctx.now() : untimed, relaxed);
    if (!judge_.is_cold()) return;
    const std::lock_guard lock(mutex_);
    judge_.consider_scout(&made, made.allowed());
  }

  state_change_event record(const pass& given, const visit& made, verdict found,
                            const environment& env) {
    if (found == verdict::nothing && given.probe == 0 && !judge_.is_cold()) return {};
    const std::lock_guard lock(mutex_);
    const time_point now = env.now();
    const bool was_scout = judge_.dismiss(&made);
    if (found == verdict::success && made.is_timed()) judge_.learn(made.took(now), now);
    if (given.era != era_ || is_forced_) return {};
    const bool was_slow = found != verdict::nothing && is_slow(made, now);
    if (given.probe != 0)
      return record_probe(given, made.allowed(), was_slow ? verdict::failure : found, env);

    if (found == verdict::nothing) return {};
    if (found == verdict::success) judge_.acquit();
    std::uint64_t failed = found == verdict::failure ? 1 : 0;
    if (found == verdict::timeout || found == verdict::callers_timeout) {
      const sliding_window::tally before = window_.add({}, now);
      failed = judge_.weigh(made.allowed(), was_scout, before.calls - before.failures, now);
    }
    const std::uint64_t counted =
        std::max<std::uint64_t>(failed, found == verdict::success || was_slow ? 1 : 0);
    const sliding_window::tally total = window_.add({counted, failed, was_slow ? 1U : 0U}, now);
    const bool opens = (failed != 0 && reaches(total, total.failures, rules_.failure_ratio)) ||
                       (was_slow && reaches(total, total.slow, rules_.slow_call_ratio));
    return opens ? open(env, forever) : state_change_event();
  }

  /// For a call that was recorded as a success, and whose `lasting_work` has failed.
  state_change_event revoke_success(const environment& env) {
    const std::lock_guard lock(mutex_);
    if (state_ != circuit_state::closed || is_forced_) return {};
    const sliding_window::tally total = window_.revoke_success(env.now());
    return reaches(total, total.failures, rules_.failure_ratio) ? open(env, forever)
                                                                : state_change_event();
  }

  state_change_event set(circuit_state state, bool is_forced) {
    const std::lock_guard lock(mutex_);
    is_forced_ = is_forced;
    next_probe_ = time_point::max();
    probe_allowed_ = forever;
    return become(state);
  }

  void set_rules(const rules& given) {
    const std::lock_guard lock(mutex_);
    rules_ = given;
    slow_from_ = given.slow_call_threshold;
    window_.set_length(given.window);
    judge_.set_window(given.window);
  }

 private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;
  static constexpr time_point untimed = time_point::max();

  bool reaches(const sliding_window::tally& total, std::uint64_t count,
               double ratio) const noexcept {
    return total.calls >= rules_.min_calls &&
           static_cast<double>(count) / static_cast<double>(total.calls) >= ratio;
  }

  bool is_slow(const visit& made, time_point now) const noexcept {
    return made.is_timed() && made.took(now) >= slow_from_.load(relaxed);
  }

  // The jitter keeps the processes of a fleet from probing together.
  time_span next_open_time(const environment& env) {
    const time_span doubled = later(time_point(open_for_), open_for_).time_since_epoch();
    open_for_ = std::clamp(doubled, rules_.open_for, rules_.max_open_for);
    if (open_for_ == rules_.open_for || open_for_ == forever) return open_for_;
    const time_span spread = std::min<time_span>(open_for_ / 4, open_for_ - rules_.open_for);
    return open_for_ - time_span(spread * env.random().fraction());
  }

  // A probe that had little time must not keep the breaker open for callers who have more.
  state_change_event record_probe(const pass& given, time_span allowed, verdict found,
                                  const environment& env) {
    const bool is_latest = given.probe == probes_;
    if (found == verdict::success)
      return --missing_successes_ > 0 ? state_change_event() : become(circuit_state::closed);
    if (found == verdict::callers_timeout) {
      const bool is_outranked = !is_latest && timeout_judge::is_longer(probe_allowed_, allowed);
      return is_outranked ? state_change_event() : open(env, allowed);
    }
    const bool is_in_doubt = found == verdict::timeout && judge_.is_in_doubt(allowed);
    if (found != verdict::nothing && !is_in_doubt) return open(env, forever);
    // It showed nothing, so the next call is a probe.
    if (rules_.probes > 1) {
      free_probes_ = std::min(free_probes_ + 1, missing_successes_);
    } else if (is_latest) {
      next_probe_ = env.now();
    }
    return {};
  }

  state_change_event open(const environment& env, time_span to_those_with) {
    env_ = env;
    next_probe_ = later(env.now(), next_open_time(env));
    probe_allowed_ = to_those_with;
    return become(circuit_state::open);
  }

  state_change_event become(circuit_state state) noexcept {
    window_.clear();
    judge_.acquit();
    missing_successes_ = rules_.probes;
    free_probes_ = 0;
    if (state == circuit_state::closed) open_for_ = {};
    ++era_;
    closed_era_ = state == circuit_state::closed ? era_ : 0;
    return {std::exchange(state_, state), state, name_};
  }

  const std::string name_;
  std::atomic<std::uint64_t> closed_era_{1};  // Zero unless it is closed.
  std::atomic<bool> is_forced_{false};
  std::atomic<time_span> slow_from_;

  mutable std::mutex mutex_;  // Guards the rest, and changes of those three.
  rules rules_;
  sliding_window window_;
  timeout_judge judge_;
  circuit_state state_ = circuit_state::closed;
  std::uint64_t era_ = 1;
  std::uint64_t probes_ = 0;
  int missing_successes_ = 0;  // Of probes, until it closes.
  int free_probes_ = 0;        // Those that may start beside the ones that run.
  time_span open_for_;         // Before jitter. Zero until it has opened.
  time_point next_probe_;
  time_span probe_allowed_ = forever;  // The time that the latest probe had.
  environment env_;                    // The clock of `next_probe_`, for readers outside a call.
};

}  // namespace holdfast::detail
