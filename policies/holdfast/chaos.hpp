// Delays calls and fails them at random, to show what the policies around it do about that.
#pragma once

#include <holdfast/core/policy.hpp>

namespace holdfast {

struct chaos_options {
  double failure_rate = 0;  ///< The part of the calls that fail, without reaching the operation.
  double latency_rate = 0;  ///< The part that first wait for `latency`.
  time_span latency{};
  std::optional<std::uint64_t> seed{};  ///< If empty, it draws from the pipeline's environment.
  failure error{errc::injected};
  bool enabled = true;
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(chaos_options, (), (failure_rate, latency_rate, latency, seed, enabled))

struct chaos_event {
  static constexpr std::string_view name = "chaos";
  std::string_view kind() const noexcept { return is_failure ? "failure" : "latency"; }

  bool is_failure;
};

/// A cheap handle: copies share state, also in other pipelines.
class chaos {
 public:
  using options = chaos_options;
  using role = roles::chaos;

  // It stands for the upstream, which a hit or a joiner never meets.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  chaos() : chaos(options{}) {}

  explicit chaos(const options& given) : shared_(std::make_shared<shared>(plan_for(given))) {}

  /// With the same seed it goes on in its sequence.
  void update(const options& given) const {
    const one_update together;
    plan next = plan_for(given);
    if (plan last = shared_->plans.latest(); last.given.seed == given.seed)
      next.random = last.random;
    shared_->plans.set(std::move(next));
    enable(given.enabled);
  }

  options current_options() const {
    options in_force = shared_->plans.latest().given;
    in_force.enabled = is_enabled();
    return in_force;
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    if (!is_enabled()) return next(ctx);
    const plan& now = shared_->plans.of(ctx);
    const bool delays = now.happens(ctx, now.given.latency_rate);
    const bool fails = now.happens(ctx, now.given.failure_rate);
    return delays || fails ? inject(ctx, next, delays, fails) : next(ctx);
  }

  bool is_enabled() const noexcept { return shared_->is_enabled; }
  void enable(bool is_on = true) const noexcept { shared_->is_enabled = is_on; }
  void disable() const noexcept { enable(false); }

 private:
  struct plan {
    bool happens(const context& ctx, double rate) const {
      return rate != 0 && (random ? *random : ctx.random()).fraction() < rate;
    }

    options given;
    std::optional<random_source> random;
  };

  struct shared {
    explicit shared(const plan& first) : plans(first), is_enabled(first.given.enabled) {}

    live<plan> plans;
    std::atomic<bool> is_enabled;
  };

  static plan plan_for(const options& given) {
    require_between("chaos_options.failure_rate", given.failure_rate, 0, 1);
    require_between("chaos_options.latency_rate", given.latency_rate, 0, 1);
    require_not_negative("chaos_options.latency", given.latency);
    return {given, given.seed ? std::optional(random_source(*given.seed)) : std::nullopt};
  }

  template <class Next>
  step<Next> inject(context& ctx, Next next, bool delays, bool fails) const {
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

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
