// Stops calling an upstream that mostly fails, or is slow. After a while it lets calls through as
// probes, whose results close it or open it again.
#pragma once

#include <holdfast/circuit_breaker/circuit.hpp>
#include <holdfast/circuit_breaker/options.hpp>
#include <holdfast/kit/guarded.hpp>
#include <holdfast/kit/partitions.hpp>
#include <holdfast/kit/policy.hpp>

namespace holdfast {

struct partition_state {
  std::string name;
  circuit_state state{};
  bool is_forced = false;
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
      : shared_(std::make_shared<shared>(detail::checked_breaker(std::move(given)))) {}

  /// One that is open stays so for the time that it has left.
  void update(options given) const {
    const one_update together;
    given = detail::checked_breaker(given);
    circuits().update(given);
    shared_->rules.set(detail::rules_in(given));
    for (const circuit_ptr& each : circuits().all()) each->set_rules(shared_->rules.get());
    shared_->given.set(std::move(given));
  }

  void check_update(const options& given) const { circuits().check_update(given); }
  options current_options() const { return shared_->given.latest(); }

  // Once there are partitions, the whole is only for those beyond `max_partitions`.
  void read_gauges(const gauge_reader& read) const {
    const auto tell = [&](circuit_state is, bool counts, std::optional<std::string_view> name) {
      for (const auto each :
           {circuit_state::closed, circuit_state::open, circuit_state::half_open}) {
        read({"breaker_state", "Circuits that are in this state.", counts && each == is ? 1.0 : 0.0,
              "state", to_string(each), name});
      }
    };
    const circuit_state whole = state();
    tell(whole, !circuits().is_split() || whole != circuit_state::closed, std::nullopt);
    for (const partition_state& each : partitions()) tell(each.state, true, each.name);
  }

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

  /// Those that it has a state for, by name.
  std::vector<partition_state> partitions() const {
    std::vector<partition_state> all;
    for (auto& [name, own] : circuits().listed()) {
      const circuit_ptr circuit = in_charge(own);
      all.push_back({std::move(name), circuit->state(), circuit->is_forced()});
    }
    std::ranges::sort(all, {}, &partition_state::name);
    return all;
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
        : given(chosen),
          rules(detail::rules_in(chosen)),
          circuits(chosen, [this](const auto& name) {
            return std::make_shared<detail::circuit>(rules.get(), name);
          }) {}

    live<options> given;
    detail::guarded<detail::circuit::rules> rules;
    holdfast::partitions<detail::circuit> circuits;
  };

  holdfast::partitions<detail::circuit>& circuits() const noexcept { return shared_->circuits; }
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
    if (has_timed_out && !visit.has_begun()) return verdict::nothing;
    const verdict found = weigh(ctx, error);
    if (found != verdict::failure || !has_timed_out) return found;
    return ctx.stop_requested() ? verdict::callers_timeout : verdict::timeout;
  }

  verdict weigh(const context& ctx, const failure& error) const noexcept {
    try {
      const options& given = shared_->given.of(ctx);
      if (given.is_healthy && !is_rejection(error) && given.is_healthy(error))
        return verdict::success;
      const bool counts = given.count_if ? given.count_if(error, call_info(ctx, ctx.attempt() - 1))
                          : given.should_count ? given.should_count(error)
                                               : blames_upstream(error);
      if (counts) return verdict::failure;
      const bool is_answer = !given.is_healthy && failure_kind_of(error) == failure_kind::answer;
      return is_answer ? verdict::success : verdict::nothing;
    } catch (...) {
      return verdict::failure;
    }
  }

  void announce(const state_change_event& change, const context* ctx = nullptr) const noexcept {
    if (change.from == change.to) return;
    if (ctx == nullptr) return call_hook(current_options().on_state_change, change);
    ctx->emit(change);
    call_hook(shared_->given.of(*ctx).on_state_change, change);
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
