// The race of a call whose first attempt has not succeeded at once.
#pragma once

#include <holdfast/hedge.hpp>
#include <holdfast/hedge/recent_latency.hpp>

namespace holdfast::detail {

/// It must outlive its task.
class hedging {
 public:
  hedging(const hedge_options& given, recent_latency& recent) noexcept
      : given_(given), recent_(recent) {}

  time_span next_delay() const noexcept {
    return given_.quantile != 0 ? recent_.delay().value_or(given_.delay) : given_.delay;
  }

  /// `best` is the first attempt's failure, if that has come at once.
  any_step first_success(context& ctx, any_next next, task_race<any_result>& race,
                         std::optional<any_result>& best, bool& leaves_losers) const {
    const time_point began = ctx.now();
    const time_span delay = next_delay();
    int hedges = 0;
    time_point due = later(began, delay);
    bool has_failed = best.has_value();
    bool is_prompted = best && prompts_hedge(*best);
    time_point not_before = pushback_until(ctx, best);
    while (!(best && *best) && (!race.empty() || is_prompted)) {
      if (hedges == given_.max_hedges || not_before >= ctx.deadline()) {
        if (race.empty()) break;
        due = time_point::max();
        is_prompted = false;
      }
      std::optional<any_result> ended;
      const bool is_held = not_before != time_point::min() && not_before > ctx.now();
      if (is_held && race.empty()) {
        co_await try_sleep_for(ctx.env().time_until(not_before));
      } else if (is_held || !is_prompted) {
        auto first_to_end =
            co_await race.next(is_prompted ? not_before : std::max(due, not_before));
        if (first_to_end) ended.emplace(std::move(*first_to_end));
      }
      if (!ended && hedges < given_.max_hedges && may_hedge(ctx, is_prompted)) {
        ctx.emit(hedge_event{++hedges});
        due = later(ctx.now(), delay);
        auto at_once = race.start(race.empty() ? next(race.inside()) : as_spare(next));
        if (at_once) ended.emplace(std::move(*at_once));
      } else if (!ended) {
        due = time_point::max();
      }
      has_failed = has_failed || (ended && !*ended);
      is_prompted = ended && prompts_hedge(*ended);
      not_before = std::max(not_before, pushback_until(ctx, ended));
      keep_better(best, std::move(ended));
    }
    // A first attempt that was cut short took at least this long, which is enough to know beyond
    // the delay.
    const time_span took = ctx.now() - began;
    if (given_.quantile != 0 && (!has_failed || took > delay)) recent_.add(took, given_.quantile);
    leaves_losers = !race.empty();
    co_return std::move(*best);
  }

 private:
  // Behind other calls in a line, a hedge would only take a place from one that needs it.
  static any_step as_spare(any_next next) {
    context& racing = co_await current_context();
    context spare = racing.child();
    spare.make_spare();
    co_return co_await next(spare);
  }

  bool prompts_hedge(const any_result& ended) const noexcept {
    try {
      return !ended && given_.hedge_on_failure && given_.hedge_on_failure(ended.error());
    } catch (...) {
      return false;
    }
  }

  /// The server's own delay holds back the next hedge, and `forever` ends hedging.
  static time_point pushback_until(const context& ctx, const std::optional<any_result>& ended) {
    const auto delay = ended && !*ended ? server_delay_of(ended->error()) : std::nullopt;
    return delay ? later(ctx.now(), *delay) : time_point::min();
  }

  bool may_hedge(const context& ctx, bool is_prompted) const {
    if (ctx.stop_requested()) return false;
    const bool is_rationed = !is_prompted && given_.quantile != 0 && recent_.delay();
    if ((!is_rationed || recent_.try_spend()) && (!given_.budget || given_.budget->try_spend(ctx)))
      return true;
    ctx.emit(over_budget_event{});
    return false;
  }

  /// The latest failure is the best, unless it only says that a hedge was refused, or would hide
  /// from `retry` that the server wants no more attempts.
  static void keep_better(std::optional<any_result>& best, std::optional<any_result>&& ended) {
    if (!ended) return;
    const bool is_final = best && !*best && server_delay_of(best->error()) == forever;
    if (!best || *ended || (!is_rejection(ended->error()) && !is_final))
      best.emplace(std::move(*ended));
  }

  const hedge_options& given_;
  recent_latency& recent_;
};

}  // namespace holdfast::detail
