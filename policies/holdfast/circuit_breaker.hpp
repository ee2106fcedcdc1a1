// Stops calling an upstream that mostly fails, or is slow. After a while it lets calls through as
// probes, whose results close it or open it again.
#pragma once

#include <holdfast/circuit_breaker/circuit_board.hpp>

namespace holdfast {

/// A cheap handle: copies share state, also in other pipelines.
class circuit_breaker {
 public:
  using options = circuit_breaker_options;
  using role = roles::circuit_breaker;

  // Outside them it would refuse hits, and count a shared failure once for each caller.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  circuit_breaker() : circuit_breaker(options{}) {}
  explicit circuit_breaker(const options& given)
      : board_(std::make_shared<detail::circuit_board>(given)) {}

  /// One that is open stays so for the time that it has left.
  void update(const options& given) const { board_->update(given, detail::rules_in(given)); }
  void check_update(const options& given) const { board_->states().check_update(given); }
  options current_options() const { return board_->options().latest(); }
  void read_gauges(const gauge_reader& read) const { board_->read_gauges(read); }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    if (ctx.stop_requested()) co_return ctx.stop_failure();
    const auto circuit = board_->in_charge_of(ctx);
    detail::circuit::pass pass = circuit->try_admit();
    if (pass.era == 0) pass = board_->admit(ctx, *circuit);
    if (pass.era == 0) co_return reject(ctx, failure(errc::circuit_open, pass.wait));

    detail::circuit::visit visit;
    context inside = ctx.child();
    const upstream_watch watch(inside, [&](const context& at) { circuit->begin(visit, at); });
    result<value_t<Next>> outcome = co_await next(inside);
    if (outcome && circuit->try_record_success(pass, visit, ctx.env())) co_return outcome;
    board_->record(ctx, *circuit, pass, visit, outcome ? nullptr : &outcome.error());
    co_return outcome;
  }

  circuit_state state() const { return board_->states().whole()->state(); }

  circuit_state state(std::string_view partition) const {
    const auto circuit = board_->in_charge(board_->states().find(partition));
    return circuit ? circuit->state() : circuit_state::closed;
  }

  /// Those that it has a state for, by name.
  std::vector<partition_state> partitions() const { return board_->listed(); }

  /// Until `reset`. With no name, these three act on every partition. The latest order holds.
  void force_open(std::optional<std::string_view> partition = {}) const {
    board_->order(partition, circuit_state::open, true);
  }

  void force_closed(std::optional<std::string_view> partition = {}) const {
    board_->order(partition, circuit_state::closed, true);
  }

  /// Closes it, forgets its calls, and lets it decide for itself again.
  void reset(std::optional<std::string_view> partition = {}) const { board_->reset(partition); }

 private:
  std::shared_ptr<detail::circuit_board> board_;
};

}  // namespace holdfast
