#pragma once

#include <holdfast/circuit_breaker/circuit_board.hpp>

namespace holdfast {

circuit_breaker_options completed_from(circuit_breaker_options given,
                                       const circuit_breaker_options& in_force) {
  if (!given.should_count && !given.count_if) {
    given.should_count = in_force.should_count;
    given.count_if = in_force.count_if;
  }
  if (!given.on_state_change) given.on_state_change = in_force.on_state_change;
  if (!given.is_healthy) given.is_healthy = in_force.is_healthy;
  return given;
}

namespace detail {

/// A call that a circuit has let in.
struct admitted_call {
  struct on_reached {
    void operator()(const context& at) const noexcept { call->by->begin(call->visit, at); }

    void on_lasting(lasting_work& work) const {
      work.listen([board = call->board, by = call->by](const context& ctx, const failure& error) {
        board->record_late(ctx, *by, error);
      });
    }

    admitted_call* call;
  };

  admitted_call(context& inside, const std::shared_ptr<circuit_board>& of,
                std::shared_ptr<circuit> in_charge, circuit::pass given) noexcept
      : board(of), by(std::move(in_charge)), pass(given), watch(inside, {this}) {}

  const std::shared_ptr<circuit_board>& board;
  const std::shared_ptr<circuit> by;
  const circuit::pass pass;
  circuit::visit visit;
  const upstream_watch<on_reached> watch;
};

}  // namespace detail

circuit_breaker::circuit_breaker(const options& given)
    : board_(std::make_shared<detail::circuit_board>(given)) {}

void circuit_breaker::update(const options& given) const {
  board_->update(given, detail::rules_in(given));
}

void circuit_breaker::check_update(const options& given) const {
  board_->states().check_update(given);
}

circuit_breaker_options circuit_breaker::current_options() const {
  return board_->options().latest();
}

void circuit_breaker::read_gauges(const gauge_reader& read) const { board_->read_gauges(read); }

void circuit_breaker::enter(passage& call) const {
  const context& ctx = call.outer();
  if (ctx.stop_requested()) return call.refuse(ctx.stop_failure());
  auto circuit = board_->in_charge_of(ctx);
  detail::circuit::pass pass = circuit->try_admit();
  if (pass.era == 0) pass = board_->admit(ctx, *circuit);
  if (pass.era == 0) return call.refuse(reject(ctx, failure(errc::circuit_open, pass.wait)));
  call.keep<detail::admitted_call>(call.make_child(), board_, std::move(circuit), pass);
}

void circuit_breaker::leave(passage& call, any_result& outcome) const {
  const auto& its = call.kept<detail::admitted_call>();
  if (outcome && its.by->try_record_success(its.pass, its.visit, call.outer().env())) return;
  board_->record(call.outer(), *its.by, its.pass, its.visit, outcome ? nullptr : &outcome.error());
}

circuit_state circuit_breaker::state() const { return board_->states().whole()->state(); }

circuit_state circuit_breaker::state(std::string_view partition) const {
  const auto circuit = board_->in_charge(board_->states().find(partition));
  return circuit ? circuit->state() : circuit_state::closed;
}

std::vector<partition_state> circuit_breaker::partitions() const { return board_->listed(); }

void circuit_breaker::force_open(std::optional<std::string_view> partition) const {
  board_->order(partition, circuit_state::open, true);
}

void circuit_breaker::force_closed(std::optional<std::string_view> partition) const {
  board_->order(partition, circuit_state::closed, true);
}

void circuit_breaker::reset(std::optional<std::string_view> partition) const {
  board_->reset(partition);
}

std::string_view to_string(circuit_state state) noexcept {
  if (state == circuit_state::closed) return "closed";
  return state == circuit_state::open ? "open" : "half_open";
}

}  // namespace holdfast
