#pragma once

#include <holdfast/circuit_breaker/circuit.hpp>

namespace holdfast {

std::string_view to_string(circuit_state state) noexcept {
  if (state == circuit_state::closed) return "closed";
  return state == circuit_state::open ? "open" : "half_open";
}

}  // namespace holdfast

namespace holdfast::detail {

circuit_state circuit::state() const {
  const std::lock_guard lock(mutex_);
  const bool may_probe = state_ == circuit_state::open && env_.passed(next_probe_);
  return may_probe ? circuit_state::half_open : state_;
}

bool circuit::is_at_rest(time_point now) const {
  const std::lock_guard lock(mutex_);
  return !is_forced_ && !is_exempt && (state_ == circuit_state::closed || next_probe_ <= now);
}

circuit::pass circuit::admit(const context& ctx, state_change_event& change) {
  const std::lock_guard lock(mutex_);
  if (state_ == circuit_state::closed) return {era_};
  const time_span wait = ctx.env().time_until(next_probe_);
  const time_span allowed = ctx.remaining();
  const bool is_beside_others = free_probes_ > 0 && wait.count() != 0;
  if (wait.count() != 0 && !is_beside_others && !timeout_judge::is_longer(allowed, probe_allowed_))
    return {.wait = wait};
  const bool starts_round = state_ == circuit_state::open || wait.count() == 0;
  if (state_ == circuit_state::open) change = become(circuit_state::half_open);
  free_probes_ = std::max((starts_round ? missing_successes_ : free_probes_) - 1, 0);
  next_probe_ = later(ctx.now(), rules_.open_for);
  probe_allowed_ = is_beside_others ? std::max(probe_allowed_, allowed) : allowed;
  return {era_, ++probes_};
}

state_change_event circuit::record(const pass& given, const visit& made, verdict found,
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
  const auto reaches = [&](std::uint64_t count, double ratio) {
    return static_cast<double>(count) / static_cast<double>(total.calls) >= ratio;
  };
  const bool opens = total.calls >= rules_.min_calls &&
                     ((failed != 0 && reaches(total.failures, rules_.failure_ratio)) ||
                      (was_slow && reaches(total.slow, rules_.slow_call_ratio)));
  return opens ? open(env, forever) : state_change_event();
}

state_change_event circuit::set(circuit_state state, bool is_forced) {
  const std::lock_guard lock(mutex_);
  is_forced_ = is_forced;
  next_probe_ = time_point::max();
  probe_allowed_ = forever;
  return become(state);
}

void circuit::set_rules(const rules& given) {
  const std::lock_guard lock(mutex_);
  rules_ = given;
  slow_from_ = given.slow_call_threshold;
  window_.set_length(given.window);
  judge_.set_window(given.window);
}

// A probe that had little time must not keep the breaker open for callers who have more.
state_change_event circuit::record_probe(const pass& given, time_span allowed, verdict found,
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

// The jitter keeps the processes of a fleet from probing together.
time_span circuit::next_open_time(const environment& env) {
  const time_span doubled = later(time_point(open_for_), open_for_).time_since_epoch();
  open_for_ = std::clamp(doubled, rules_.open_for, rules_.max_open_for);
  if (open_for_ == rules_.open_for || open_for_ == forever) return open_for_;
  const time_span spread = std::min<time_span>(open_for_ / 4, open_for_ - rules_.open_for);
  return open_for_ - time_span(spread * env.random().fraction());
}

state_change_event circuit::open(const environment& env, time_span to_those_with) {
  env_ = env;
  next_probe_ = later(env.now(), next_open_time(env));
  probe_allowed_ = to_those_with;
  return become(circuit_state::open);
}

state_change_event circuit::become(circuit_state state) noexcept {
  window_.clear();
  judge_.acquit();
  missing_successes_ = rules_.probes;
  free_probes_ = 0;
  if (state == circuit_state::closed) open_for_ = {};
  ++era_;
  closed_era_ = state == circuit_state::closed ? era_ : 0;
  return {std::exchange(state_, state), state, name_};
}

}  // namespace holdfast::detail
