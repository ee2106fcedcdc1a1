// The circuits of one breaker: which is in charge of a call, and what an operator can do to them.
#pragma once

#include <holdfast/circuit_breaker/options.hpp>
#include <holdfast/core/partitioned_state.hpp>

namespace holdfast {

struct partition_state {
  std::string name;
  circuit_state state{};
  bool is_forced = false;
};

namespace detail {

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

}  // namespace detail
}  // namespace holdfast
