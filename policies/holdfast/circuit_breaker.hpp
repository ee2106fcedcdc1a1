// Stops calling an upstream that mostly fails. After a while it lets one call through as a probe,
// whose result closes it or opens it again.
#pragma once

#include <holdfast/circuit_breaker/circuit.hpp>
#include <holdfast/kit/partitions.hpp>
#include <holdfast/kit/policy.hpp>

namespace holdfast {

struct circuit_breaker_options {
  double failure_ratio = 0.5;  ///< A failure opens it, if at least this part of the calls failed
  int min_calls = 20;          ///< and there were at least this many
  time_span window = std::chrono::seconds(30);  ///< in this time.
  time_span open_for = std::chrono::seconds(5);

  /// Whether a failure counts; it never sees cancellation. If empty, all do but rejections
  /// and `errc::reentrant`.
  std::function<bool(const failure&)> should_count{};

  /// Also told of forced changes, which belong to no call. What it throws is ignored.
  std::function<void(const state_change_event&)> on_state_change{};
  partition_function partition{};
  std::size_t max_partitions = 10'000;
  detail::twin_witness witness{};
};

/// A cheap handle: copies share state, also in other pipelines.
class circuit_breaker {
 public:
  using options = circuit_breaker_options;
  using role = roles::circuit_breaker;

  // Outside them it would refuse hits, and count a shared failure once for each caller.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  circuit_breaker() : circuit_breaker(options{}) {}
  explicit circuit_breaker(options given)
      : shared_(std::make_shared<shared>(checked(std::move(given)))) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    if (ctx.stop_requested()) co_return ctx.stop_failure();
    const circuit_ptr circuit = in_charge(circuits().of(ctx));
    detail::circuit::pass pass = circuit->try_admit();
    if (pass.era == 0) pass = admit(ctx, *circuit);
    if (pass.era == 0) co_return reject(ctx, failure(errc::circuit_open, pass.wait));

    detail::circuit::visit visit;
    context inside = ctx.child();
    const upstream_watch watch(inside, [&](const context& at) { circuit->begin(visit, at); });
    result<value_t<Next>> outcome = co_await next(inside);
    if (outcome && circuit->try_record_success(pass, visit, ctx.env())) co_return outcome;
    const verdict found = outcome ? verdict::success : judge(ctx, outcome.error(), visit);
    announce(circuit->record(pass, visit, found, ctx.env()), &ctx);
    co_return outcome;
  }

  circuit_state state() const { return circuits().whole()->state(); }

  circuit_state state(std::string_view partition) const {
    const circuit_ptr circuit = in_charge(circuits().find(partition));
    return circuit ? circuit->state() : circuit_state::closed;
  }

  /// Until `reset`. With no name, these three act on every partition. The latest order holds.
  void force_open(std::optional<std::string_view> partition = {}) const {
    order(partition, circuit_state::open, true);
  }

  void force_closed(std::optional<std::string_view> partition = {}) const {
    order(partition, circuit_state::closed, true);
  }

  /// Closes it, forgets its calls, and lets it decide for itself again.
  void reset(std::optional<std::string_view> partition = {}) const {
    if (!partition) {
      for (const circuit_ptr& each : circuits().all()) {
        each->is_exempt = false;
        announce(each->set(circuit_state::closed, false));
      }
    } else if (is_all_forced() || circuits().find(*partition)) {
      order(partition, circuit_state::closed, false);
    }
  }

 private:
  using circuit_ptr = std::shared_ptr<detail::circuit>;
  using verdict = detail::circuit::verdict;

  struct shared {
    explicit shared(const options& chosen)
        : given(chosen), circuits(given.partition, given.max_partitions, [this](const auto& name) {
            const detail::circuit::rules rules{given.failure_ratio,
                                               static_cast<std::uint64_t>(given.min_calls),
                                               given.window, given.open_for};
            return std::make_shared<detail::circuit>(rules, name);
          }) {}

    const options given;
    partitions<detail::circuit> circuits;
  };

  static options checked(options given) {
    const std::string of = "circuit_breaker_options.";
    require_between(of + "failure_ratio", given.failure_ratio, 0, 1);
    require_positive(of + "min_calls", given.min_calls);
    require_positive(of + "window", given.window);
    require_positive(of + "open_for", given.open_for);
    require_positive(of + "max_partitions", given.max_partitions);
    return given;
  }

  partitions<detail::circuit>& circuits() const noexcept { return shared_->circuits; }
  bool is_all_forced() const noexcept { return circuits().whole()->is_forced(); }

  /// `own` may be null.
  circuit_ptr in_charge(circuit_ptr own) const {
    return is_all_forced() && !(own && own->is_exempt) ? circuits().whole() : std::move(own);
  }

  void order(std::optional<std::string_view> partition, circuit_state state, bool is_forced) const {
    if (!partition) {
      for (const circuit_ptr& each : circuits().all()) each->is_exempt = false;
      return announce(circuits().whole()->set(state, is_forced));
    }
    const circuit_ptr own = circuits().find_or_add(*partition);
    const circuit_ptr before = in_charge(own);
    state_change_event change = own->set(state, is_forced);
    if (before != own) change.from = before->state();
    own->is_exempt = is_all_forced();
    announce(change);
  }

  detail::circuit::pass admit(const context& ctx, detail::circuit& circuit) const {
    state_change_event change;
    const detail::circuit::pass pass = circuit.admit(ctx, change);
    announce(change, &ctx);
    return pass;
  }

  // A call that ran out of time in a queue further in never reached the upstream.
  verdict judge(const context& ctx, const failure& error,
                const detail::circuit::visit& visit) const noexcept {
    if (error.code() == errc::cancelled) return verdict::nothing;
    const bool has_timed_out = error.code() == errc::timeout || error.code() == errc::total_timeout;
    if ((has_timed_out && !visit.has_begun()) || !counts(error)) return verdict::nothing;
    if (!has_timed_out) return verdict::failure;
    return ctx.stop_requested() ? verdict::callers_timeout : verdict::timeout;
  }

  bool counts(const failure& error) const noexcept {
    try {
      if (shared_->given.should_count) return shared_->given.should_count(error);
      return !is_rejection(error) && error.code() != errc::reentrant;
    } catch (...) {
      return true;
    }
  }

  void announce(const state_change_event& change, const context* ctx = nullptr) const noexcept {
    if (change.from == change.to) return;
    if (ctx != nullptr) ctx->emit(change);
    call_hook(shared_->given.on_state_change, change);
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
