// A token bucket that holds `calls` tokens, starts full, and fills evenly over `per`. A call takes
// one, waits its turn for one, or is refused with the time that it would have waited.
#pragma once

#include <holdfast/kit/partitions.hpp>
#include <holdfast/kit/policy.hpp>
#include <holdfast/kit/shared_bucket.hpp>
#include <holdfast/rate_limit/reserved_tokens.hpp>
#include <holdfast/rate_limit/token_bucket.hpp>
#include <holdfast/sync/permit_pool.hpp>

namespace holdfast {

struct rate_limit_options {
  int calls = 0;  ///< Required.
  time_span per = std::chrono::seconds(1);
  time_span max_wait{};
  partition_function partition{};
  std::size_t max_partitions = 10'000;

  /// Makes it one limit for several processes, as `RedisRateLimit` does.
  std::shared_ptr<shared_bucket> fleet{};

  /// This process's own limit while `fleet` fails: `calls` unless set. Zero refuses every call.
  std::optional<int> calls_without_fleet{};
  detail::twin_witness witness{};
};

/// A cheap handle: copies share state, also in other pipelines.
class rate_limit {
 public:
  using options = rate_limit_options;
  using role = roles::rate_limit;

  // Outside them, hits and joiners would spend tokens.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  explicit rate_limit(options given)
      : shared_(std::make_shared<shared>(checked(std::move(given)))) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const bool may_go = !shared_->given.fleet && !ctx.stop_requested() &&
                        shared_->limits.of(ctx)->bucket.try_take(ctx.now());
    return may_go ? next(ctx) : after_waiting(ctx, next);
  }

 private:
  struct limit {
    limit(time_span interval, time_span capacity)
        : bucket(interval, capacity), reserved(interval) {}
    bool is_at_rest(time_point now) const noexcept { return bucket.is_at_rest(now); }

    detail::token_bucket bucket;
    detail::reserved_tokens reserved;
    std::atomic<time_span> last_took{};  ///< The latest success with a fleet's token.
  };

  struct shared {
    explicit shared(const options& chosen)
        : given(chosen), limits(given.partition, given.max_partitions, [this](const auto&) {
            const int calls = std::max(given.calls_without_fleet.value_or(given.calls), 1);
            return std::make_shared<limit>(given.per / calls, given.per / calls * calls);
          }) {}

    const options given;
    partitions<limit> limits;
  };

  static options checked(options given) {
    const std::string of = "rate_limit_options.";
    require_positive(of + "calls", given.calls);
    require_between(of + "per", given.per, std::chrono::nanoseconds(given.calls),
                    std::chrono::years(10));
    require_not_negative(of + "max_wait", given.max_wait);
    require_positive(of + "max_partitions", given.max_partitions);
    require_between(of + "calls_without_fleet", given.calls_without_fleet.value_or(0), 0,
                    given.calls);
    if (!given.fleet && given.calls_without_fleet) {
      throw std::invalid_argument("holdfast: " + of + "calls_without_fleet needs a fleet");
    }
    return given;
  }

  template <class Next>
  step<Next> after_waiting(context& ctx, Next next) const {
    if (ctx.stop_requested()) co_return ctx.stop_failure();
    const std::shared_ptr<limit> own = shared_->limits.of(ctx);
    const result<detail::token_line*> line = co_await take(ctx, *own);
    if (!line) co_return is_rejection(line.error()) ? reject(ctx, line.error()) : line.error();
    const time_point began = ctx.now();
    result<value_t<Next>> outcome = co_await next(ctx);
    (*line)->record(!outcome && ctx.stop_requested());
    if (outcome && shared_->given.fleet) own->last_took = ctx.now() - began;
    co_return outcome;
  }

  /// A token that comes at the deadline is of no use.
  time_span patience(const context& ctx, time_span margin = {}) const noexcept {
    const time_span left = ctx.remaining();
    const time_span useful =
        left - std::min<time_span>(margin, left / 2) - std::chrono::nanoseconds(1);
    return std::clamp(useful, {}, shared_->given.max_wait);
  }

  /// Gives the line that the token came through.
  task<result<detail::token_line*>> take(context& ctx, limit& own) const {
    const options& given = shared_->given;
    detail::reserved_tokens::claim claim =
        given.fleet ? own.reserved.claim_spare(ctx.now()) : nullptr;
    if (given.fleet && !claim) {
      // This process may have no other caller for a token that comes too late for this one.
      const std::optional<token_grant> grant =
          co_await ask_fleet(ctx, patience(ctx, 2 * own.last_took.load()));
      if (grant && !grant->is_granted) co_return failure(errc::rate_limited, grant->wait);
      if (grant) claim = own.reserved.add(later(ctx.now(), grant->wait));
      if (ctx.stop_requested()) co_return ctx.stop_failure();
      if (!grant && given.calls_without_fleet == 0)
        co_return failure(errc::rate_limited, given.per / given.calls);
    }
    detail::token_line& line = claim ? own.reserved : static_cast<detail::token_line&>(own.bucket);
    const result<void> token = co_await line.take(ctx, patience(ctx), given.max_wait);
    if (!token) co_return token.error();
    co_return &line;
  }

  task<std::optional<token_grant>> ask_fleet(context& ctx, time_span max_wait) const {
    const options& given = shared_->given;
    const std::string partition = given.partition ? given.partition(ctx.key()) : std::string();
    const time_span interval = given.per / given.calls;
    const token_request request{partition, interval, interval * given.calls, max_wait};
    try {
      co_return co_await given.fleet->reserve(request);
    } catch (...) {
      report_store_failure(ctx);
    }
    co_return std::nullopt;
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast
