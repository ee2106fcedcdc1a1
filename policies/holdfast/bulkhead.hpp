// Limits how much work runs at once. The rest waits in a queue, or is refused. A permit is
// held for as long as its work runs, even if a deadline has left that behind.
#pragma once

#include <holdfast/kit/partitions.hpp>
#include <holdfast/kit/policy.hpp>
#include <holdfast/sync/permit_pool.hpp>

namespace holdfast {

struct bulkhead_options {
  int max_concurrent = 0;  ///< Required.
  int max_queued = 0;
  partition_function partition{};
  std::size_t max_partitions = 10'000;
  detail::twin_witness witness{};
};

/// A cheap handle: copies share state, also in other pipelines.
class bulkhead {
 public:
  using options = bulkhead_options;
  using role = roles::bulkhead;

  // Outside them, hits and joiners would need permits.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  explicit bulkhead(const options& given)
      : pools_(pools_for(given)),
        max_concurrent_(given.max_concurrent),
        has_queue_(given.max_queued != 0) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const std::shared_ptr<permit_pool> pool = pools_->of(ctx);
    permit_pool::permit permit = pool->try_acquire();
    const bool waits = !permit;
    if (waits) {
      result<permit_pool::permit> granted = co_await pool->acquire();
      if (!granted && is_rejection(granted.error())) co_return reject(ctx, granted.error());
      if (!granted) co_return granted.error();
      permit = std::move(*granted);
    }
    context inside = ctx.child();
    const kept_for_work kept(
        inside, [&] { return std::make_shared<held>(pools_, pool, std::move(permit)); });
    step<Next> work = has_queue_ ? permit_pool::holding(permit, inside, next) : next(inside);
    result<value_t<Next>> outcome = co_await std::move(work);
    if (waits) pool->record(!outcome && ctx.stop_requested());
    co_return outcome;
  }

  /// The permits that are free.
  std::size_t available(std::string_view partition = {}) const {
    const auto pool = pools_->find(partition);
    return pool ? pool->available() : static_cast<std::size_t>(max_concurrent_);
  }

  std::size_t queued(std::string_view partition = {}) const {
    const auto pool = pools_->find(partition);
    return pool ? pool->waiting() : 0;
  }

 private:
  using pools_ptr = std::shared_ptr<partitions<permit_pool>>;

  /// It may outlive the pipeline.
  struct held {
    pools_ptr pools;
    std::shared_ptr<permit_pool> pool;
    permit_pool::permit permit;
  };

  static pools_ptr pools_for(const options& given) {
    require_positive("bulkhead_options.max_concurrent", given.max_concurrent);
    require_not_negative("bulkhead_options.max_queued", given.max_queued);
    require_positive("bulkhead_options.max_partitions", given.max_partitions);
    const auto make = [permits = given.max_concurrent,
                       places = given.max_queued](const std::string&) {
      return std::make_shared<permit_pool>(permits, places);
    };
    return std::make_shared<partitions<permit_pool>>(given.partition, given.max_partitions, make);
  }

  pools_ptr pools_;
  int max_concurrent_;
  bool has_queue_;  // With none, no call waits, so none waits for itself.
};

}  // namespace holdfast
