#pragma once

#include <holdfast/chaos.hpp>

namespace holdfast {

struct chaos::plan {
  explicit plan(const options& chosen) : given(chosen) {
    require_between("chaos_options.failure_rate", given.failure_rate, 0, 1);
    require_between("chaos_options.latency_rate", given.latency_rate, 0, 1);
    require_not_negative("chaos_options.latency", given.latency);
    if (given.seed) random.emplace(*given.seed);
  }

  bool happens(const context& ctx, double rate) const {
    return rate != 0 && (random ? *random : ctx.random()).fraction() < rate;
  }

  options given;
  std::optional<random_source> random;
};

struct chaos::shared {
  explicit shared(const plan& first) : plans(first), is_enabled(first.given.enabled) {}

  live<plan> plans;
  std::atomic<bool> is_enabled;
};

chaos::chaos(const options& given) : shared_(std::make_shared<shared>(plan(given))) {}

void chaos::update(const options& given) const {
  const one_update together;
  plan next(given);
  if (plan last = shared_->plans.latest(); last.given.seed == given.seed) next.random = last.random;
  shared_->plans.set(std::move(next));
  enable(given.enabled);
}

chaos_options chaos::current_options() const {
  options in_force = shared_->plans.latest().given;
  in_force.enabled = is_enabled();
  return in_force;
}

bool chaos::is_enabled() const noexcept { return shared_->is_enabled; }

void chaos::enable(bool is_on) const noexcept { shared_->is_enabled = is_on; }

void chaos::enter(passage& call) const {
  if (!is_enabled()) return;
  context& ctx = call.outer();
  const plan& now = shared_->plans.of(ctx);
  const bool delays = now.happens(ctx, now.given.latency_rate);
  const bool fails = now.happens(ctx, now.given.failure_rate);
  if (delays || fails) call.finish_with(inject(ctx, call.next(), delays, fails));
}

any_step chaos::inject(context& ctx, any_next next, bool delays, bool fails) const {
  const options& given = shared_->plans.of(ctx).given;
  ctx.reach_upstream();
  if (delays) {
    ctx.emit(chaos_event{false});
    co_await try_sleep_for(given.latency);
  }
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  if (!fails) co_return co_await next(ctx);
  ctx.emit(chaos_event{true});
  co_return given.error;
}

}  // namespace holdfast
