// Delays calls and fails them at random, to show what the policies around it do about that.
#pragma once

#include <holdfast/kit/policy.hpp>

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

  explicit chaos(const options& given) : shared_(std::make_shared<shared>(given)) {
    require_between("chaos_options.failure_rate", given.failure_rate, 0, 1);
    require_between("chaos_options.latency_rate", given.latency_rate, 0, 1);
    require_not_negative("chaos_options.latency", given.latency);
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    if (!is_enabled()) return next(ctx);
    const bool delays = happens(ctx, shared_->given.latency_rate);
    const bool fails = happens(ctx, shared_->given.failure_rate);
    return delays || fails ? inject(ctx, next, delays, fails) : next(ctx);
  }

  bool is_enabled() const noexcept { return shared_->is_enabled; }
  void enable(bool is_on = true) const noexcept { shared_->is_enabled = is_on; }
  void disable() const noexcept { enable(false); }

 private:
  struct shared {
    explicit shared(const options& chosen) : given(chosen), is_enabled(chosen.enabled) {
      if (given.seed) random.emplace(*given.seed);
    }

    const options given;
    std::atomic<bool> is_enabled;
    std::optional<random_source> random;
  };

  bool happens(const context& ctx, double rate) const {
    return rate != 0 && (shared_->random ? *shared_->random : ctx.random()).fraction() < rate;
  }

  template <class Next>
  step<Next> inject(context& ctx, Next next, bool delays, bool fails) const {
    ctx.reach_upstream();
    if (delays) {
      ctx.emit(chaos_event{false});
      co_await try_sleep_for(shared_->given.latency);
    }
    if (ctx.stop_requested()) co_return ctx.stop_failure();
    if (!fails) co_return co_await next(ctx);
    ctx.emit(chaos_event{true});
    co_return shared_->given.error;
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
