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
  if (wait.count() != 0 && !timeout_judge::is_longer(allowed, probe_allowed_))
    return {.wait = wait};
  if (state_ == circuit_state::open) change = become(circuit_state::half_open);
  next_probe_ = later(ctx.now(), rules_.open_for);
  probe_allowed_ = allowed;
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
  if (given.probe != 0) return record_probe(given, made.allowed(), found, env);

  if (found == verdict::nothing) return {};
  if (found == verdict::success) {
    judge_.acquit();
    window_.add({.calls = 1}, now);
    return {};
  }
  std::uint64_t failed = 1;
  if (found != verdict::failure) {
    const auto [calls, failures] = window_.add({}, now);
    failed = judge_.weigh(made.allowed(), was_scout, calls - failures, now);
  }
  const auto [calls, failures] = window_.add({failed, failed}, now);
  if (failed == 0 || calls < rules_.min_calls) return {};
  const double ratio = static_cast<double>(failures) / static_cast<double>(calls);
  return ratio < rules_.failure_ratio ? state_change_event() : open(env, forever);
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
  window_.set_length(given.window);
  judge_.set_window(given.window);
}

// A probe that had little time must not keep the breaker open for callers who have more.
state_change_event circuit::record_probe(const pass& given, time_span allowed, verdict found,
                                         const environment& env) {
  const bool is_latest = given.probe == probes_;
  if (found == verdict::success) return become(circuit_state::closed);
  if (found == verdict::callers_timeout) {
    const bool is_outranked = !is_latest && timeout_judge::is_longer(probe_allowed_, allowed);
    return is_outranked ? state_change_event() : open(env, allowed);
  }
  const bool is_in_doubt = found == verdict::timeout && judge_.is_in_doubt(allowed);
  if (found != verdict::nothing && !is_in_doubt) return open(env, forever);
  if (is_latest) next_probe_ = env.now();  // It showed nothing, so the next call is a probe.
  return {};
}

state_change_event circuit::open(const environment& env, time_span to_those_with) {
  env_ = env;
  next_probe_ = later(env.now(), rules_.open_for);
  probe_allowed_ = to_those_with;
  return become(circuit_state::open);
}

state_change_event circuit::become(circuit_state state) noexcept {
  window_.clear();
  judge_.acquit();
  ++era_;
  closed_era_ = state == circuit_state::closed ? era_ : 0;
  return {std::exchange(state_, state), state, name_};
}

}  // namespace holdfast::detail
