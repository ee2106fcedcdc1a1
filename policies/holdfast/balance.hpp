// Picks a replica for each attempt, which the operation reads with `info.get<replica>()`. It
// prefers the fast and the idle, leaves out those that fail, and sends a retry or a hedge
// elsewhere. See docs/replicas.md.
#pragma once

#include <holdfast/balance/replica_set.hpp>

namespace holdfast {

/// A cheap handle: copies share state, also in other pipelines.
class balance {
 public:
  using options = balance_options;
  using role = roles::balance;

  // Outside them, all the attempts of a call would go to one replica, and hits would pass for its
  // answers.
  using must_be_inside = policy_list<roles::cache, roles::dedupe, roles::retry, roles::hedge>;

  explicit balance(options given)
      : shared_(std::make_shared<shared>(detail::checked_balance(std::move(given)))) {}

  /// The new list holds for every attempt from now on. The replicas that stay keep their state.
  void update(options given) const {
    const one_update together;
    given = detail::checked_balance(completed_from(std::move(given), current_options()));
    shared_->replicas.update(given);
    shared_->given.set(std::move(given));
  }

  options current_options() const { return shared_->given.latest(); }
  void read_gauges(const gauge_reader& read) const { shared_->replicas.read_gauges(read); }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    for (int picks = 1;; ++picks) {
      if (ctx.stop_requested()) co_return ctx.stop_failure();
      detail::replica_set::visit visit(shared_->replicas, ctx);
      context inside = ctx.child();
      const lent_call_values where(inside, visit.values());
      std::atomic<bool> has_arrived{false};
      const upstream_watch watch(
          inside, [&](const context&) { has_arrived.store(true, std::memory_order_relaxed); });
      result<value_t<Next>> outcome = co_await next(inside);
      const verdict good = outcome.source() == source::fresh ? verdict::success : verdict::answer;
      visit.end(outcome ? good : judge(ctx, outcome.error(), has_arrived));

      if (outcome || !may_be_local(outcome.error()) || !shared_->replicas.has_untried(ctx))
        co_return outcome;
      if (has_arrived || picks == max_picks) co_return outcome.error().with_alternative();
    }
  }

 private:
  using verdict = detail::replica_set::verdict;

  /// For one attempt, since the limit may be one for all of them.
  static constexpr int max_picks = 4;

  struct shared {
    explicit shared(const options& chosen) : given(chosen), replicas(chosen) {}

    live<options> given;
    detail::replica_set replicas;
  };

  /// A replica's own breaker, limit or request for a delay need not hold up the call.
  static bool may_be_local(const failure& error) noexcept {
    const server_delay* const asked = detail::delay_asked_in(error);
    return is_rejection(error) || (asked != nullptr && asked->is_for_one_replica);
  }

  verdict judge(const context& ctx, const failure& error, bool has_arrived) const noexcept {
    if (error.code() == errc::circuit_open) return verdict::failure;
    if (is_rejection(error) || error.is_indirect()) return verdict::nothing;
    if (failure_kind_of(error) == failure_kind::callers_fault) return verdict::nothing;
    if (error.code() == errc::cancelled) return has_arrived ? verdict::cut_short : verdict::nothing;
    if (error.code() == errc::timeout || error.code() == errc::total_timeout) {
      return has_arrived ? verdict::out_of_time : verdict::nothing;
    }
    try {
      const auto& is_healthy = shared_->given.of(ctx).is_healthy;
      return (is_healthy ? is_healthy(error) : !blames_upstream(error)) ? verdict::answer
                                                                        : verdict::failure;
    } catch (...) {
      return verdict::failure;
    }
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
