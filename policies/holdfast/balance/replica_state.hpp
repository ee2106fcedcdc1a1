// What is known of one replica, and whether it is in use: a state machine, driven by what became of
// its attempts. Its user guards it with a lock.
#pragma once

#include <holdfast/balance.hpp>

namespace holdfast::detail {

/// FNV-1a, which unlike `std::hash` is the same in every process of a fleet.
inline std::uint64_t stable_hash(std::string_view text) noexcept {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char each : text) hash = (hash ^ static_cast<unsigned char>(each)) * 0x100000001b3;
  return shared_generator::mixed(hash);
}

struct replica_rules {
  int eject_after;
  time_span eject_for;
  time_span max_eject_for;
  time_span ease_in;
};

class replica_state : pinned {
 public:
  explicit replica_state(const std::string& name) : values{replica{name}} {}

  const std::string& address() const noexcept { return values.get<replica>()->address; }
  bool is_ejected() const noexcept { return ease_ == 0; }
  bool is_easing_in() const noexcept { return ease_ != 0 && ease_ != whole; }
  bool has_just_failed() const noexcept { return failures_in_row_ != 0; }

  /// An ejected one has its whole weight, for when all are used.
  double share() const noexcept { return is_ejected() ? weight : weight * ease_ / whole; }

  /// In seconds, and zero until it is known. Failures make it look longer, however fast they come.
  double latency() const noexcept { return latency_ / ((1 - failing_) * (1 - failing_)); }

  /// The part of its recent successes that were mere answers, such as "not found".
  double answering() const noexcept { return answering_; }

  /// The clock costs a fast replica more than all the rest.
  bool wants_timing() noexcept {
    return latency_ == 0 || latency_ > 20e-6 || ease_ != whole || ++untimed_ % 16 == 0;
  }

  /// A replica that has been passed over for long is judged by this attempt alone.
  void learn(time_span took, bool is_afresh) noexcept {
    const double seconds = std::max(std::chrono::duration<double>(took).count(), 1e-9);
    latency_ += (seconds - latency_) / (is_afresh || latency_ == 0 ? 1 : 8);
    if (is_afresh) failing_ /= 4;
  }

  /// For an attempt that was cut short, and would have taken longer.
  void learn_at_least(time_span took) noexcept {
    if (std::chrono::duration<double>(took).count() > latency_) learn(took, false);
  }

  // These say whether its share has changed.

  HOLDFAST_HOT bool succeed(const replica_rules& by, const environment& env,
                            bool is_answer) noexcept {
    failures_in_row_ = 0;
    answering_ = is_answer           ? answering_ + (1 - answering_) / 32
                 : answering_ > 1e-3 ? answering_ - answering_ / 32
                                     : 0;
    failing_ = failing_ > 1e-3 ? failing_ - failing_ / 16 : 0;
    if (ease_ == whole || (ease_ != 0 && env.now() < eases_at_)) return false;
    if (is_ejected()) failing_ = 0;
    ease_ = by.ease_in.count() == 0 ? whole : std::max(2 * ease_, 1);
    eases_at_ = later(env.now(), by.ease_in / 3);
    return true;
  }

  /// While it is ejected only a probe counts: the other attempts began before, or had no choice.
  bool fail(const replica_rules& by, const environment& env, bool is_probe) noexcept {
    failing_ = std::min(failing_ + (1 - failing_) / 16, 0.9);
    failures_in_row_ = std::min(failures_in_row_, by.eject_after - 1) + 1;
    if (is_ejected() ? !is_probe : failures_in_row_ < by.eject_after) return false;
    const time_span longest = std::max(by.eject_for, by.max_eject_for);
    const bool was_long_well = !is_ejected() && env.now() > later(eases_at_, longest);
    const time_span doubled = later(time_point(ejected_for), ejected_for).time_since_epoch();
    ejected_for = was_long_well ? by.eject_for : std::clamp(doubled, by.eject_for, longest);
    ease_ = 0;
    put_off_probe(env);
    return true;
  }

  int failures_in_row() const noexcept { return failures_in_row_; }

  /// Undoes the end of a row of so many failures, for a success that has turned out to be none.
  void resume_row(int failures) noexcept {
    failures_in_row_ = std::max(failures_in_row_, failures);
  }

  /// The jitter keeps the processes of a fleet from probing together.
  void put_off_probe(const environment& env) noexcept {
    probe_at = later(later(env.now(), ejected_for), ejected_for * env.random().fraction() / 8);
  }

  const call_values values;
  const std::uint64_t mark = call_marks::unique();
  const std::uint64_t hash = stable_hash(address());
  double weight = 0;  ///< Zero once it has left the list.
  int in_flight = 0;
  std::uint64_t last_pick = 0;
  time_span ejected_for;
  time_point probe_at;

 private:
  static constexpr int whole = 8;

  double latency_ = 0;
  double failing_ = 0;
  double answering_ = 0;
  int failures_in_row_ = 0;
  int ease_ = whole;  // In eighths of its weight.
  time_point eases_at_;
  unsigned untimed_ = 0;
};

}  // namespace holdfast::detail
