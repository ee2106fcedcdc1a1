// Starts another attempt beside one that is slow. The first success wins, and the rest are stopped.
// The operation runs concurrently with itself, so it must be idempotent and thread-safe.
#pragma once

#include <holdfast/kit/policy.hpp>
#include <holdfast/kit/retry_budget.hpp>
#include <holdfast/sync/task_race.hpp>

namespace holdfast {

struct hedge_options {
  time_span delay = std::chrono::seconds(1);  ///< From each start to the next.
  int max_hedges = 1;                         ///< Not counting the first attempt.
  std::shared_ptr<retry_budget> budget{};
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(hedge_options, (), (delay, max_hedges))

struct hedge_event {
  static constexpr std::string_view name = "hedge";
  int number;  ///< From 1.
};

class hedge {
 public:
  using options = hedge_options;
  using role = roles::hedge;

  // Outside them, a hedge would only join the slow attempt's run.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  hedge() : hedge(options{}) {}
  explicit hedge(options given) : options_(checked(std::move(given))) {}

  void update(const options& given) { options_.set(checked(given)); }
  options current_options() const { return options_.latest(); }

  void read_gauges(const gauge_reader& read) const {
    if (const auto budget = options_.latest().budget) budget->read_gauges(read, "hedge");
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    task_race<result<value_t<Next>>> race(ctx);
    race.inside().allow_overlap();
    race.expect_supervision();
    std::optional<result<value_t<Next>>> best = race.start(next(race.inside()));
    if (!best) {
      bool had_losers = false;
      result<value_t<Next>> first =
          co_await race.supervise(first_success(ctx, next, race, had_losers));
      if (had_losers && ctx.stop_requested()) ctx.keep_late_value();  // The losers were late.
      best.emplace(std::move(first));
    }
    const options& given = options_.of(ctx);
    if (*best && given.budget) given.budget->record_success(ctx);
    co_return std::move(*best);
  }

 private:
  static options checked(options given) {
    require_not_negative("hedge_options.delay", given.delay);
    require_not_negative("hedge_options.max_hedges", given.max_hedges);
    return given;
  }

  template <class Next, class Outcome>
  step<Next> first_success(context& ctx, Next next, task_race<Outcome>& race,
                           bool& leaves_losers) const {
    std::optional<Outcome> best;
    int hedges = 0;
    time_point due = next_due(ctx, 0);
    while (!race.empty() && !(best && *best)) {
      std::optional<Outcome> ended = co_await race.next(due);
      if (ended) {
        keep_better(best, std::move(ended));
      } else if (may_hedge(ctx)) {
        ctx.emit(hedge_event{++hedges});
        due = next_due(ctx, hedges);
        keep_better(best, race.start(as_spare(next)));
      } else {
        due = time_point::max();
      }
    }
    leaves_losers = !race.empty();
    co_return std::move(*best);
  }

  // Behind other calls in a line, a hedge would only take a place from one that needs it.
  template <class Next>
  static step<Next> as_spare(Next next) {
    context& racing = co_await current_context();
    context spare = racing.child();
    spare.make_spare();
    co_return co_await next(spare);
  }

  time_point next_due(const context& ctx, int hedges) const noexcept {
    const options& given = options_.of(ctx);
    return hedges < given.max_hedges ? later(ctx.now(), given.delay) : time_point::max();
  }

  bool may_hedge(const context& ctx) const noexcept {
    if (ctx.stop_requested()) return false;
    const options& given = options_.of(ctx);
    if (!given.budget || given.budget->try_spend()) return true;
    ctx.emit(over_budget_event{});
    return false;
  }

  /// The latest failure is the best, unless it only says that a hedge was refused.
  template <class T>
  static void keep_better(std::optional<result<T>>& best, std::optional<result<T>>&& ended) {
    if (ended && (!best || *ended || !is_rejection(ended->error())))
      best.emplace(std::move(*ended));
  }

  live<options> options_;
};

}  // namespace holdfast
