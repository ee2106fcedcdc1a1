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
  call_partition_function partition_by{};  ///< In place of `partition`, to see the whole call.
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(rate_limit_options, (),
                      (calls, per, max_wait, max_partitions, calls_without_fleet))

/// A cheap handle: copies share state, also in other pipelines.
class rate_limit {
 public:
  using options = rate_limit_options;
  using role = roles::rate_limit;

  // Outside them, hits and joiners would spend tokens.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  explicit rate_limit(options given)
      : shared_(std::make_shared<shared>(checked(std::move(given)))) {}

  /// The new rate holds at once. The tokens that are spent stay spent, up to a whole bucket.
  void update(options given) const {
    const one_update together;
    given = checked(given);
    shared_->limits.update(given);
    const pace next = shared_->set_pace(given);
    for (const auto& each : shared_->limits.all()) {
      each->bucket.set_pace(next.interval, next.capacity, shared_->env.now());
      each->reserved.set_interval(next.interval);
    }
    shared_->given.set(std::move(given));
  }

  void check_update(const options& given) const { shared_->limits.check_update(given); }
  options current_options() const { return shared_->given.latest(); }

  /// The clock for what happens outside a call. A pipeline on virtual time calls this.
  void use_environment(const environment& env) const {
    const one_update together;
    shared_->env = env;
  }

  // Once there are partitions, the whole is only for those beyond `max_partitions`.
  void read_gauges(const gauge_reader& read) const {
    const time_point now = [this] {
      const one_update still;
      return shared_->env.now();
    }();
    shared_->limits.for_each([&](limit& each, std::optional<std::string_view> name) {
      const bool is_unused = !name && shared_->limits.is_split() && each.is_at_rest(now);
      read({"rate_limit_tokens",
            "Tokens in this process's bucket.",
            is_unused ? 0 : each.bucket.tokens(now),
            {},
            {},
            name});
      read({"rate_limit_queue_length",
            "Calls that wait for a token.",
            static_cast<double>(each.bucket.waiting() + each.reserved.waiting()),
            {},
            {},
            name});
    });
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    const bool may_go = !shared_->given.of(ctx).fleet && !ctx.stop_requested() &&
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

  struct pace {
    time_span interval;
    time_span capacity;
  };

  struct shared {
    explicit shared(const options& chosen)
        : given(chosen), latest_pace(pace_of(chosen)), limits(chosen, [this](const auto&) {
            const std::lock_guard lock(mutex);
            return std::make_shared<limit>(latest_pace.interval, latest_pace.capacity);
          }) {}

    static pace pace_of(const options& of) noexcept {
      const int calls = std::max(of.calls_without_fleet.value_or(of.calls), 1);
      return {of.per / calls, of.per / calls * calls};
    }

    pace set_pace(const options& from) {
      const std::lock_guard lock(mutex);
      return latest_pace = pace_of(from);
    }

    live<options> given;
    environment env;   // Guarded by `one_update`.
    std::mutex mutex;  // A new partition must not wait for an update, which may wait for it.
    pace latest_pace;
    partitions<limit> limits;
  };

  static options checked(options given) {
    const std::string of = "rate_limit_options.";
    require_positive(of + "calls", given.calls);
    require_between(of + "per", given.per, std::chrono::nanoseconds(given.calls),
                    std::chrono::years(10));
    require_not_negative(of + "max_wait", given.max_wait);
    require_partitioning(of, given);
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
    if (outcome && shared_->given.of(ctx).fleet) own->last_took = ctx.now() - began;
    co_return outcome;
  }

  /// A token that comes at the deadline is of no use.
  time_span patience(const context& ctx, time_span margin = {}) const noexcept {
    const time_span left = ctx.remaining();
    const time_span useful =
        left - std::min<time_span>(margin, left / 2) - std::chrono::nanoseconds(1);
    return std::clamp(useful, {}, shared_->given.of(ctx).max_wait);
  }

  /// Gives the line that the token came through.
  task<result<detail::token_line*>> take(context& ctx, limit& own) const {
    const options& given = shared_->given.of(ctx);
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
    const options& given = shared_->given.of(ctx);
    const std::string partition = shared_->limits.name_of(ctx);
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
