// A bulkhead that finds its own size: as many calls at once as keep the upstream busy, and no more
// than it can serve without a long queue. See docs/protection.md.
#pragma once

#include <holdfast/adaptive_limit/limit_gate.hpp>
#include <holdfast/kit/guarded.hpp>
#include <holdfast/kit/partitions.hpp>
#include <holdfast/kit/permit_gate.hpp>

namespace holdfast {

struct adaptive_limit_options {
  int initial_limit = 32;  ///< Or the nearer of the next two, if it is not between them.
  int min_limit = 1;
  int max_limit = 10'000;
  int max_queued = 0;
  partition_function partition{};
  std::size_t max_partitions = 10'000;
  call_partition_function partition_by{};  ///< In place of `partition`, to see the whole call.
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(adaptive_limit_options, (),
                      (initial_limit, min_limit, max_limit, max_queued, max_partitions))

/// A cheap handle: copies share state, also in other pipelines.
class adaptive_limit {
 public:
  using options = adaptive_limit_options;
  using role = roles::adaptive_limit;

  // Outside them, hits and joiners would need permits, and would pass for a fast upstream.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  adaptive_limit() : adaptive_limit(options{}) {}
  explicit adaptive_limit(const options& given)
      : shared_(std::make_shared<shared>(checked(given))) {}

  /// It keeps what it has learnt, within the new bounds.
  void update(options given) const {
    const one_update together;
    given = checked(given);
    shared_->gates.update(given);
    shared_->rules.set(shared::rules_in(given));
    for (const auto& gate : shared_->gates.all()) gate->set_rules(shared_->rules.get());
    shared_->given = std::move(given);
  }

  void check_update(const options& given) const { shared_->gates.check_update(given); }
  options current_options() const {
    const one_update still;
    return shared_->given;
  }

  // Once there are partitions, the whole is only for those beyond `max_partitions`.
  void read_gauges(const gauge_reader& read) const {
    shared_->gates.for_each([&](const detail::limit_gate& gate,
                                std::optional<std::string_view> name) {
      const auto tell = [&](std::string_view metric, std::string_view help, std::size_t value) {
        read({metric, help, static_cast<double>(value), {}, {}, name});
      };
      const bool counts = name || !shared_->gates.is_split();
      tell("adaptive_limit_size", "The permits that it has found.", counts ? gate.pool.size() : 0);
      tell("adaptive_limit_permits_in_use", "Permits that are out.", gate.pool.in_use());
      tell("adaptive_limit_queue_length", "Calls that wait for a permit.", gate.pool.waiting());
    });
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return with_permit(ctx, shared_->gates.of(ctx), shared_, next);
  }

  /// How many calls may run at once now.
  int limit(std::string_view partition = {}) const {
    const auto gate = shared_->gates.find(partition);
    return gate ? static_cast<int>(gate->pool.size()) : shared_->rules.get().initial;
  }

 private:
  struct shared {
    explicit shared(const options& chosen)
        : given(chosen), rules(rules_in(chosen)), gates(given, [this](const std::string& name) {
            return std::make_shared<detail::limit_gate>(rules.get(), name);
          }) {}

    static detail::limit_gate::rules rules_in(const options& of) noexcept {
      return {std::clamp(of.initial_limit, of.min_limit, of.max_limit),
              {of.min_limit, of.max_limit},
              static_cast<std::size_t>(of.max_queued)};
    }

    options given;  // Guarded by `one_update`.
    detail::guarded<detail::limit_gate::rules> rules;
    partitions<detail::limit_gate> gates;
  };

  static options checked(const options& given) {
    const std::string of = "adaptive_limit_options.";
    require_positive(of + "initial_limit", given.initial_limit);
    require_positive(of + "min_limit", given.min_limit);
    if (given.max_limit < given.min_limit) {
      detail::refuse(of + "max_limit", "at least min_limit", std::to_string(given.max_limit));
    }
    require_not_negative(of + "max_queued", given.max_queued);
    require_partitioning(of, given);
    return given;
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
