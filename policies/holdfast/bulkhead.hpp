// Limits how much work runs at once. The rest waits in a queue, or is refused. A permit is
// held for as long as its work runs, even if a deadline has left that behind.
#pragma once

#include <holdfast/kit/partitions.hpp>
#include <holdfast/kit/permit_gate.hpp>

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
    for (const auto& each : shared_->pools.all())
      each->pool.resize(shared_->max_concurrent, shared_->max_queued);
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
    shared_->pools.for_each([&](const gate& each, std::optional<std::string_view> name) {
      read({"bulkhead_permits_in_use",
            "Permits that are out.",
            static_cast<double>(each.pool.in_use()),
            {},
            {},
            name});
      read({"bulkhead_queue_length",
            "Calls that wait for a permit.",
            static_cast<double>(each.pool.waiting()),
            {},
            {},
            name});
    });
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return with_permit(ctx, shared_->pools.of(ctx), shared_, next);
  }

  /// The permits that are free.
  std::size_t available(std::string_view partition = {}) const {
    const auto found = shared_->pools.find(partition);
    return found ? found->pool.available() : shared_->max_concurrent.load();
  }

  std::size_t queued(std::string_view partition = {}) const {
    const auto found = shared_->pools.find(partition);
    return found ? found->pool.waiting() : 0;
  }

 private:
  struct gate {
    gate(std::size_t size, const std::atomic<std::size_t>& queue)
        : pool(size, queue), max_queued(queue) {}

    bool has_queue() const noexcept { return max_queued != 0; }
    static void on_full() noexcept {}
    static std::monostate on_begin(const context&) noexcept { return {}; }
    static void on_end(const context&, std::monostate, const failure*) noexcept {}

    permit_pool pool;
    const std::atomic<std::size_t>& max_queued;
  };

  struct shared {
    explicit shared(const options& chosen)
        : given(chosen),
          max_concurrent(given.max_concurrent),
          max_queued(given.max_queued),
          pools(given, [this](const std::string&) {
            return std::make_shared<gate>(max_concurrent, max_queued);
          }) {}

    options given;  // Guarded by `one_update`.
    std::atomic<std::size_t> max_concurrent;
    std::atomic<std::size_t> max_queued;
    partitions<gate> pools;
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
