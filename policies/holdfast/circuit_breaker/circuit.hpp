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

  circuit_state state() const;
  bool is_at_rest(time_point now) const;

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
  pass admit(const context& ctx, state_change_event& change);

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
                            const environment& env);
  state_change_event set(circuit_state state, bool is_forced);
  void set_rules(const rules& given);

 private:
  static constexpr std::memory_order relaxed = std::memory_order_relaxed;
  static constexpr time_point untimed = time_point::max();

  bool is_slow(const visit& made, time_point now) const noexcept {
    return made.is_timed() && made.took(now) >= slow_from_.load(relaxed);
  }

  time_span next_open_time(const environment& env);
  state_change_event record_probe(const pass& given, time_span allowed, verdict found,
                                  const environment& env);
  state_change_event open(const environment& env, time_span to_those_with);
  state_change_event become(circuit_state state) noexcept;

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
