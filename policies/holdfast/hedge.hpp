// Starts another attempt beside one that is slow. The first success wins, and the rest are stopped.
// The operation runs concurrently with itself, so it must be idempotent and thread-safe.
#pragma once

#include <holdfast/hedge/recent_latency.hpp>
#include <holdfast/kit/policy.hpp>
#include <holdfast/kit/retry_budget.hpp>
#include <holdfast/sync/task_race.hpp>

namespace holdfast {

struct hedge_options {
  time_span delay = std::chrono::seconds(1);  ///< From each start to the next.
  int max_hedges = 1;                         ///< Not counting the first attempt.
  std::shared_ptr<retry_budget> budget{};

  /// Unless it is zero, the delay follows this quantile of recent attempts, once enough are known.
  double quantile = 0;

  /// Whether a failure starts the next hedge at once. If it is empty or throws, none does.
  std::function<bool(const failure&)> hedge_on_failure{};
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(hedge_options, (), (delay, max_hedges, quantile))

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
    const options given = options_.latest();
    if (given.budget) given.budget->read_gauges(read, "hedge");
    if (given.quantile == 0) return;
    read({"hedge_delay_seconds", "How long an attempt runs before it is hedged.",
          std::chrono::duration<double>(delay_by(given)).count()});
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    if (ctx.get_own<at_most_once>()) co_return co_await next(ctx);
    task_race<result<value_t<Next>>> race(ctx);
    race.inside().allow_overlap();
    race.expect_supervision();
    std::optional<result<value_t<Next>>> best = race.start(next(race.inside()));
    const options& given = options_.of(ctx);
    if (!best || (!*best && given.hedge_on_failure)) {
      bool had_losers = false;
      result<value_t<Next>> first =
          co_await race.supervise(first_success(ctx, next, race, best, had_losers));
      if (had_losers && ctx.stop_requested()) ctx.keep_late_value();  // The losers were late.
      best.emplace(std::move(first));
    }
    if (*best && given.budget) given.budget->record_success(ctx);
    co_return std::move(*best);
  }

 private:
  static options checked(options given) {
    require_not_negative("hedge_options.delay", given.delay);
    require_not_negative("hedge_options.max_hedges", given.max_hedges);
    require_between("hedge_options.quantile", given.quantile, 0, 0.999);
    return given;
  }

  /// `best` is the first attempt's failure, if that has come at once.
  template <class Next, class Outcome>
  step<Next> first_success(context& ctx, Next next, task_race<Outcome>& race,
                           std::optional<Outcome>& best, bool& leaves_losers) const {
    const options& given = options_.of(ctx);
    const time_point began = ctx.now();
    const time_span delay = delay_by(given);
    int hedges = 0;
    time_point due = later(began, delay);
    bool has_failed = best.has_value();
    bool is_prompted = best && prompts_hedge(given, *best);
    while (!(best && *best) && (!race.empty() || is_prompted)) {
      if (hedges == given.max_hedges) due = time_point::max();
      std::optional<Outcome> ended;
      if (!is_prompted) {
        auto first_to_end = co_await race.next(due);
        if (first_to_end) ended.emplace(std::move(*first_to_end));
      }
      if (!ended && hedges < given.max_hedges && may_hedge(ctx, is_prompted)) {
        ctx.emit(hedge_event{++hedges});
        due = later(ctx.now(), delay);
        auto at_once = race.start(race.empty() ? next(race.inside()) : as_spare(next));
        if (at_once) ended.emplace(std::move(*at_once));
      } else if (!ended) {
        due = time_point::max();
      }
      has_failed = has_failed || (ended && !*ended);
      is_prompted = ended && prompts_hedge(given, *ended);
      keep_better(best, std::move(ended));
    }
    // A first attempt that was cut short took at least this long, which is enough to know beyond
    // the delay.
    const time_span took = ctx.now() - began;
    if (given.quantile != 0 && (!has_failed || took > delay)) recent_->add(took, given.quantile);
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

  time_span delay_by(const options& given) const noexcept {
    return given.quantile != 0 ? recent_->delay().value_or(given.delay) : given.delay;
  }

  template <class T>
  static bool prompts_hedge(const options& given, const result<T>& ended) noexcept {
    try {
      return !ended && given.hedge_on_failure && given.hedge_on_failure(ended.error());
    } catch (...) {
      return false;
    }
  }

  bool may_hedge(const context& ctx, bool is_prompted) const {
    if (ctx.stop_requested()) return false;
    const options& given = options_.of(ctx);
    const bool is_rationed = !is_prompted && given.quantile != 0 && recent_->delay();
    if ((!is_rationed || recent_->try_spend()) && (!given.budget || given.budget->try_spend()))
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

  live<options> options_;
  std::shared_ptr<detail::recent_latency> recent_ = std::make_shared<detail::recent_latency>();
};

}  // namespace holdfast
