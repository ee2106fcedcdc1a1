// A bulkhead that finds its own size: as many calls at once as keep the upstream busy, and no more
// than it can serve without a long queue. See docs/protection.md.
#pragma once

#include <holdfast/adaptive_limit/limit_gate.hpp>
#include <holdfast/core/partitioned_state.hpp>
#include <holdfast/core/permit_gate.hpp>

namespace holdfast {

struct adaptive_limit_options {
  int initial_limit = 32;  ///< Or the nearer of the next two, if it is not between them.
  int min_limit = 1;
  int max_limit = 10'000;
  int max_queued = 0;
  partition_function partition{};
  std::size_t max_partitions = 1'000'000;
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
      : shared_(std::make_shared<shared>(given, rules_in(given))) {}

  /// It keeps what it has learnt, within the new bounds.
  void update(const options& given) const { shared_->update(given, rules_in(given)); }
  void check_update(const options& given) const { shared_->states().check_update(given); }
  options current_options() const { return shared_->options().latest(); }

  void read_gauges(const gauge_reader& read) const {
    shared_->states().for_each([&](const gate& each, std::optional<std::string_view> name) {
      const std::size_t size = name || !shared_->states().is_split() ? each.pool.size() : 0;
      read(partition_gauge(name, "adaptive_limit_size", "The permits that it has found.", size));
      read(partition_gauge(name, "adaptive_limit_permits_in_use", "Permits that are out.",
                           each.pool.in_use()));
      read(partition_gauge(name, "adaptive_limit_queue_length", "Calls that wait for a permit.",
                           each.pool.waiting()));
    });
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return with_permit(ctx, shared_->states().of(ctx), shared_, next);
  }

  /// How many calls may run at once now.
  int limit(std::string_view partition = {}) const {
    const auto found = shared_->states().find(partition);
    return found ? static_cast<int>(found->pool.size()) : shared_->latest_rules().initial;
  }

 private:
  using gate = detail::limit_gate;
  using shared = partitioned_state<options, gate, true>;

  static gate::rules rules_in(const options& given) {
    const std::string of = "adaptive_limit_options.";
    require_positive(of + "initial_limit", given.initial_limit);
    require_positive(of + "min_limit", given.min_limit);
    if (given.max_limit < given.min_limit) {
      detail::refuse(of + "max_limit", "at least min_limit", std::to_string(given.max_limit));
    }
    require_not_negative(of + "max_queued", given.max_queued);
    require_partitioning(of, given);
    return {std::clamp(given.initial_limit, given.min_limit, given.max_limit),
            {given.min_limit, given.max_limit},
            static_cast<std::size_t>(given.max_queued)};
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
