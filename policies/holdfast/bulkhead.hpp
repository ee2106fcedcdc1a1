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

  explicit bulkhead(const options& given) : shared_(std::make_shared<shared>(checked(given))) {}

  /// The new limits hold at once: see `permit_pool::resize`.
  void update(options given) const {
    const one_update together;
    given = checked(given);
    shared_->pools.update(given);
    shared_->max_concurrent = given.max_concurrent;
    shared_->max_queued = given.max_queued;
    for (const auto& pool : shared_->pools.all())
      pool->resize(shared_->max_concurrent, shared_->max_queued);
    shared_->given = std::move(given);
  }

  void check_update(const options& given) const { shared_->pools.check_update(given); }
  options current_options() const {
    const one_update still;
    return shared_->given;
  }

  void read_gauges(const gauge_reader& read) const {
    read({"bulkhead_limit", "The permits of each partition.",
          static_cast<double>(shared_->max_concurrent)});
    shared_->pools.for_each([&](const permit_pool& pool, std::optional<std::string_view> name) {
      read({"bulkhead_permits_in_use",
            "Permits that are out.",
            static_cast<double>(pool.in_use()),
            {},
            {},
            name});
      read({"bulkhead_queue_length",
            "Calls that wait for a permit.",
            static_cast<double>(pool.waiting()),
            {},
            {},
            name});
    });
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const std::shared_ptr<permit_pool> pool = shared_->pools.of(ctx);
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
        inside, [&] { return std::make_shared<held>(shared_, pool, std::move(permit)); });
    // With no queue no call waits, so none waits for itself.
    step<Next> work =
        shared_->max_queued != 0 ? permit_pool::holding(permit, inside, next) : next(inside);
    result<value_t<Next>> outcome = co_await std::move(work);
    if (waits) pool->record(!outcome && ctx.stop_requested());
    co_return outcome;
  }

  /// The permits that are free.
  std::size_t available(std::string_view partition = {}) const {
    const auto pool = shared_->pools.find(partition);
    return pool ? pool->available() : shared_->max_concurrent.load();
  }

  std::size_t queued(std::string_view partition = {}) const {
    const auto pool = shared_->pools.find(partition);
    return pool ? pool->waiting() : 0;
  }

 private:
  struct shared {
    explicit shared(const options& chosen)
        : given(chosen),
          max_concurrent(given.max_concurrent),
          max_queued(given.max_queued),
          pools(given, [this](const std::string&) {
            return std::make_shared<permit_pool>(max_concurrent, max_queued);
          }) {}

    options given;  // Guarded by `one_update`.
    std::atomic<std::size_t> max_concurrent;
    std::atomic<std::size_t> max_queued;
    partitions<permit_pool> pools;
  };

  /// It may outlive the pipeline.
  struct held {
    std::shared_ptr<shared> owner;
    std::shared_ptr<permit_pool> pool;
    permit_pool::permit permit;
  };

  static options checked(const options& given) {
    require_positive("bulkhead_options.max_concurrent", given.max_concurrent);
    require_not_negative("bulkhead_options.max_queued", given.max_queued);
    require_partitioning("bulkhead_options.", given);
    return given;
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
