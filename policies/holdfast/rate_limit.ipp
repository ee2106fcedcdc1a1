#pragma once

#include <holdfast/rate_limit/token_source.hpp>

namespace holdfast {

rate_limit_options completed_from(rate_limit_options given, const rate_limit_options& in_force) {
  if (!given.fleet) given.fleet = in_force.fleet;
  return given;
}

struct rate_limit::shared : partitioned_state<rate_limit_options, detail::token_source, true> {
  using partitioned_state::partitioned_state;

  /// Throws for a bad option.
  static rules pace_in(const rate_limit_options& given) {
    const std::string of = "rate_limit_options.";
    require_positive(of + "calls", given.calls);
    require_between(of + "per", given.per, std::chrono::nanoseconds(given.calls),
                    std::chrono::years(10));
    require_not_negative(of + "max_wait", given.max_wait);
    require_partitioning(of, given);
    require_between(of + "calls_without_fleet", given.calls_without_fleet.value_or(0), 0,
                    given.calls);
    if (!given.fleet && given.calls_without_fleet) {
      throw std::invalid_argument("holdfast: " + of + "calls_without_fleet needs a fleet");
    }
    const int calls = std::max(given.calls_without_fleet.value_or(given.calls), 1);
    return {given.per / calls, given.per / calls * calls,
            given.fleet && !given.calls_without_fleet};
  }

  time_point now() const {
    const one_update still;
    return env.now();
  }

  environment env;  // Guarded by `one_update`.
};

rate_limit::rate_limit(const options& given)
    : shared_(std::make_shared<shared>(given, shared::pace_in(given))) {}

void rate_limit::update(const options& given) const {
  const one_update together;
  shared_->update(given, shared::pace_in(completed_from(given, current_options())), shared_->now());
}

void rate_limit::check_update(const options& given) const { shared_->states().check_update(given); }

rate_limit_options rate_limit::current_options() const { return shared_->options().latest(); }

void rate_limit::use_environment(const environment& env) const {
  const one_update together;
  shared_->env = env;
}

void rate_limit::read_gauges(const gauge_reader& read) const {
  shared_->states().for_each(
      [&, time = shared_->now()](detail::token_source& each, std::optional<std::string_view> name) {
        const bool is_unused = !name && shared_->states().is_split();
        read(partition_gauge(name, "rate_limit_tokens", "Tokens in this process's bucket.",
                             is_unused ? 0 : each.own_tokens(time)));
        read(partition_gauge(name, "rate_limit_queue_length", "Calls that wait for a token.",
                             each.waiting()));
      });
}

void rate_limit::enter(passage& call) const {
  context& ctx = call.outer();
  const bool may_go = !shared_->options().of(ctx).fleet && !ctx.stop_requested() &&
                      shared_->states().of(ctx)->try_take_own(ctx.now());
  if (!may_go) call.finish_with(after_waiting(ctx, call.next()));
}

any_step rate_limit::after_waiting(context& ctx, any_next next) const {
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  const options& given = shared_->options().of(ctx);
  const std::shared_ptr<detail::token_source> own = shared_->states().of(ctx);
  std::string partition = given.fleet ? shared_->states().name_of(ctx) : std::string();
  const result<detail::token_line*> line = co_await own->take(ctx, given, std::move(partition));
  if (!line) co_return is_rejection(line.error()) ? reject(ctx, line.error()) : line.error();
  const time_point began = ctx.now();
  any_result outcome = co_await next(ctx);
  (*line)->record(!outcome && ctx.stop_requested());
  if (outcome && given.fleet) own->note_success(ctx.now() - began);
  co_return outcome;
}

}  // namespace holdfast
