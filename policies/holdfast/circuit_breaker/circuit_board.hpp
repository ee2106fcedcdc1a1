// The circuits of one breaker: which is in charge of a call, and what an operator can do to them.
#pragma once

#include <holdfast/circuit_breaker/circuit.hpp>

namespace holdfast::detail {

/// Throws for a bad option.
inline circuit::rules rules_in(const circuit_breaker_options& given) {
  const std::string of = "circuit_breaker_options.";
  require_between(of + "failure_ratio", given.failure_ratio, 0, 1);
  require_positive(of + "min_calls", given.min_calls);
  require_positive(of + "window", given.window);
  require_positive(of + "open_for", given.open_for);
  require_positive(of + "slow_call_threshold", given.slow_call_threshold);
  require_between(of + "slow_call_ratio", given.slow_call_ratio, 0, 1);
  require_positive(of + "probes", given.probes);
  require_not_negative(of + "max_open_for", given.max_open_for);
  require_partitioning(of, given);
  if (given.should_count && given.count_if) {
    refuse(of + "count_if", "empty beside should_count", "set");
  }
  return {given.failure_ratio,
          static_cast<std::uint64_t>(given.min_calls),
          given.window,
          given.open_for,
          given.slow_call_threshold,
          given.slow_call_ratio,
          given.probes,
          std::max(given.open_for, given.max_open_for)};
}

/// While the whole is forced, it stands for every partition that has had no later order.
class circuit_board : public partitioned_state<circuit_breaker_options, circuit> {
 public:
  using circuit_ptr = std::shared_ptr<circuit>;
  using partition_name = std::optional<std::string_view>;

  explicit circuit_board(const circuit_breaker_options& given);

  /// `own` may be null.
  circuit_ptr in_charge(circuit_ptr own) {
    return is_all_forced() && !(own && own->is_exempt) ? states().whole() : std::move(own);
  }

  /// While an order holds for all, a newcomer needs no partition.
  circuit_ptr in_charge_of(const context& ctx) {
    circuit_ptr ordered = states().is_split() && is_all_forced()
                              ? in_charge(states().find(states().name_of(ctx)))
                              : nullptr;
    return ordered ? ordered : states().of(ctx);
  }

  /// For a call that `try_admit` has not let in.
  circuit::pass admit(const context& ctx, circuit& by) const;

  /// For an outcome that `try_record_success` has not taken. `error` is null for a success.
  void record(const context& ctx, circuit& by, const circuit::pass& given,
              const circuit::visit& made, const failure* error) const;

  // With no name, these two act on every partition.
  void order(partition_name partition, circuit_state state, bool is_forced);
  void reset(partition_name partition);

  std::vector<partition_state> listed();
  void read_gauges(const gauge_reader& read);

 private:
  using verdict = circuit::verdict;

  bool is_all_forced() noexcept { return states().whole()->is_forced(); }

  verdict judge(const context& ctx, const failure& error,
                const circuit::visit& made) const noexcept;
  verdict weigh(const context& ctx, const failure& error) const noexcept;
  void announce(const state_change_event& change, const context* ctx = nullptr) const noexcept;
};

}  // namespace holdfast::detail
