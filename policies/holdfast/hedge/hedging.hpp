// The race of a call whose first attempt has not succeeded at once.
#pragma once

#include <holdfast/hedge/options.hpp>
#include <holdfast/hedge/recent_latency.hpp>
#include <holdfast/sync/task_race.hpp>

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
  template <class Next, class Outcome>
  step<Next> first_success(context& ctx, Next next, task_race<Outcome>& race,
                           std::optional<Outcome>& best, bool& leaves_losers) const {
    const time_point began = ctx.now();
    const time_span delay = next_delay();
    int hedges = 0;
    time_point due = later(began, delay);
    bool has_failed = best.has_value();
    bool is_prompted = best && prompts_hedge(*best);
    while (!(best && *best) && (!race.empty() || is_prompted)) {
      if (hedges == given_.max_hedges) due = time_point::max();
      std::optional<Outcome> ended;
      if (!is_prompted) {
        auto first_to_end = co_await race.next(due);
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
  template <class Next>
  static step<Next> as_spare(Next next) {
    context& racing = co_await current_context();
    context spare = racing.child();
    spare.make_spare();
    co_return co_await next(spare);
  }

  template <class T>
  bool prompts_hedge(const result<T>& ended) const noexcept {
    try {
      return !ended && given_.hedge_on_failure && given_.hedge_on_failure(ended.error());
    } catch (...) {
      return false;
    }
  }

  bool may_hedge(const context& ctx, bool is_prompted) const {
    if (ctx.stop_requested()) return false;
    const bool is_rationed = !is_prompted && given_.quantile != 0 && recent_.delay();
    if ((!is_rationed || recent_.try_spend()) && (!given_.budget || given_.budget->try_spend()))
      return true;
    ctx.emit(over_budget_event{});
    return false;
  }

  /// The latest failure is the best, unless it only says that a hedge was refused.
  template <class T>
  static void keep_better(std::optional<result<T>>& best, std::optional<result<T>>&& ended) {
    if (ended && (!best || *ended || !is_rejection(ended->error())))
      best.emplace(std::move(*ended));
  }

  const hedge_options& given_;
  recent_latency& recent_;
};

}  // namespace holdfast::detail
