#pragma once

#include <holdfast/hedge/hedging.hpp>

namespace holdfast {

hedge_options completed_from(hedge_options given, const hedge_options& in_force) {
  if (!given.budget) given.budget = in_force.budget;
  if (!given.hedge_on_failure) given.hedge_on_failure = in_force.hedge_on_failure;
  return given;
}

hedge_options hedge::checked(options given) {
  require_not_negative("hedge_options.delay", given.delay);
  require_not_negative("hedge_options.max_hedges", given.max_hedges);
  require_between("hedge_options.quantile", given.quantile, 0, 0.999);
  require_partitioning("hedge_options.", given);
  return given;
}

hedge::hedge(const options& given)
    : options_(checked(given)),
      recent_(std::make_shared<partitions<detail::recent_latency>>(
          given, [](const std::string&) { return std::make_shared<detail::recent_latency>(); })) {}

void hedge::update(const options& given) {
  options_.update(checked(given), [this](options all) { return recent_->update(all), all; });
}

void hedge::check_update(const options& given) const { recent_->check_update(given); }

hedge_options hedge::current_options() const { return options_.latest(); }

void hedge::read_gauges(const gauge_reader& read) const {
  const options given = options_.latest();
  if (given.budget) given.budget->read_gauges(read, "hedge");
  if (given.quantile == 0) return;
  time_span longest;
  recent_->for_each([&](detail::recent_latency& each, std::optional<std::string_view> name) {
    if (name || !recent_->is_split())
      longest = std::max(longest, detail::hedging(given, each).next_delay());
  });
  read({"hedge_delay_seconds", "How long an attempt runs before it is hedged.",
        std::chrono::duration<double>(longest).count()});
}

any_step hedge::operator()(context& ctx, any_next next) const {
  if (ctx.get_own<at_most_once>()) co_return co_await next(ctx);
  const options& given = options_.of(ctx);
  const auto recent = given.quantile != 0 ? recent_->of(ctx) : recent_->whole();
  task_race<any_result> race(ctx);
  race.inside().allow_overlap();
  race.expect_supervision();
  std::optional<any_result> best = race.start(next(race.inside()));
  if (!best || (!*best && given.hedge_on_failure)) {
    const detail::hedging hedges(given, *recent);
    bool had_losers = false;
    any_result first =
        co_await race.supervise(hedges.first_success(ctx, next, race, best, had_losers));
    if (had_losers && ctx.stop_requested()) ctx.keep_late_value();  // The losers were late.
    best.emplace(std::move(first));
  }
  if (*best && given.budget) given.budget->record_success(ctx);
  co_return std::move(*best);
}

}  // namespace holdfast
