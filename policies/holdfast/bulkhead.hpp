// Limits how much work runs at once. The rest waits in a queue, or is refused. A permit is
// held for as long as its work runs, even if a deadline has left that behind.
#pragma once

#include <holdfast/bulkhead/fixed_gate.hpp>
#include <holdfast/core/partitioned_state.hpp>
#include <holdfast/core/permit_gate.hpp>

namespace holdfast {

struct bulkhead_options {
  int max_concurrent = 0;  ///< Required.
  int max_queued = 0;
  partition_function partition{};
  std::size_t max_partitions = 1'000'000;
  call_partition_function partition_by{};  ///< In place of `partition`, to see the whole call.
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(bulkhead_options, (), (max_concurrent, max_queued, max_partitions))

/// A cheap handle: copies share state, also in other pipelines.
class bulkhead {
 public:
  using options = bulkhead_options;
  using role = roles::bulkhead;

  // Outside them, hits and joiners would need permits.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  explicit bulkhead(const options& given)
      : shared_(std::make_shared<shared>(given, rules_in(given))) {}

  /// The new limits hold at once: see `permit_pool::resize`.
  void update(const options& given) const { shared_->update(given, rules_in(given)); }
  void check_update(const options& given) const { shared_->states().check_update(given); }
  options current_options() const { return shared_->options().latest(); }

  void read_gauges(const gauge_reader& read) const {
    read(partition_gauge({}, "bulkhead_limit", "The permits of each partition.",
                         shared_->latest_rules().permits));
    shared_->states().for_each([&](const gate& each, std::optional<std::string_view> name) {
      read(partition_gauge(name, "bulkhead_permits_in_use", "Permits that are out.",
                           each.pool.in_use()));
      read(partition_gauge(name, "bulkhead_queue_length", "Calls that wait for a permit.",
                           each.pool.waiting()));
    });
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return with_permit(ctx, shared_->states().of(ctx), shared_, next);
  }

  /// The permits that are free.
  std::size_t available(std::string_view partition = {}) const {
    const auto found = shared_->states().find(partition);
    return found ? found->pool.available() : shared_->latest_rules().permits;
  }

  std::size_t queued(std::string_view partition = {}) const {
    const auto found = shared_->states().find(partition);
    return found ? found->pool.waiting() : 0;
  }

 private:
  using gate = detail::fixed_gate;
  using shared = partitioned_state<options, gate, true>;

  static gate::rules rules_in(const options& given) {
    require_positive("bulkhead_options.max_concurrent", given.max_concurrent);
    require_not_negative("bulkhead_options.max_queued", given.max_queued);
    require_partitioning("bulkhead_options.", given);
    return {static_cast<std::size_t>(given.max_concurrent),
            static_cast<std::size_t>(given.max_queued)};
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
