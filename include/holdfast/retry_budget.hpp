// A limit on the extra load that retries and hedges add, after gRPC's retry throttling.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/core/partitions.hpp>
#include <holdfast/gauge.hpp>

#include <cmath>

namespace holdfast {

struct retry_budget_options {
  int max_tokens = 10;
  double token_ratio = 0.1;  ///< What a success earns, to three decimal places.

  /// With either function each partition has tokens of its own.
  partition_function partition{};
  std::size_t max_partitions = 10'000;  ///< Beyond it, the one that failed longest ago is refilled.
  call_partition_function partition_by{};
};

/// It starts full. A failure or a hedge costs one token, and another attempt is allowed while more
/// than half are left. Thread-safe.
class retry_budget : detail::pinned {
 public:
  using options = retry_budget_options;

  explicit retry_budget(const options& given = {})
      : full_(given.max_tokens * token), earned_(checked_ratio(given)), left_(full_) {
    require_partitioning("retry_budget_options.", given);
    if (!given.partition && !given.partition_by) return;
    const options each{given.max_tokens, given.token_ratio};
    parts_ = std::make_unique<partitions<retry_budget>>(
        given, [each](const std::string&) { return std::make_shared<retry_budget>(each); });
  }

  /// With partitions, those of the one that has the fewest.
  double tokens() const {
    std::int64_t least = left_;
    if (parts_) {
      for (const auto& each : parts_->all()) least = std::min<std::int64_t>(least, each->left_);
    }
    return static_cast<double>(least) / token;
  }

  /// `policy` is the one that spends it, if any.
  void read_gauges(const gauge_reader& read, std::string_view policy = {}) const {
    read({.name = "retry_budget_tokens",
          .help = "What is left of a retry budget.",
          .value = tokens(),
          .policy = policy});
    read({.name = "retry_budget_max_tokens",
          .help = "Its size. It allows no extra attempt at half of that.",
          .value = static_cast<double>(full_) / token,
          .policy = policy});
  }

  void record_success() noexcept {
    change([this](std::int64_t left) { return std::min(left + earned_, full_); });
  }

  /// Once for a call, however many of its policies share this budget.
  void record_success(const context& ctx) noexcept {
    const bool has_parts = has_parts_.load(std::memory_order_relaxed);
    if (!has_parts && left_.load(std::memory_order_relaxed) == full_) return;
    if (detail::inner::call(ctx).credited.exchange(this) == this) return;
    if (const auto charged = account_of(ctx, false)) charged->record_success();
  }

  // These two are as those below, for the call's partition.
  bool record_failure(const context& ctx, const failure& error) noexcept {
    return account_of(ctx, true)->record_failure(error);
  }
  bool try_spend(const context& ctx) noexcept { return account_of(ctx, true)->try_spend(); }

  /// Says whether a retry may follow. A rejection costs nothing, as it put no load on the upstream;
  /// nor does a value that is not ready, since that shows no weakness.
  bool record_failure(const failure& error) noexcept {
    const std::int64_t cost = is_rejection(error) || error.code() == errc::not_ready ? 0 : token;
    return allows(
        change([=](std::int64_t left) { return std::max<std::int64_t>(left - cost, 0); }) - cost);
  }

  /// For an extra attempt that follows no failure. It costs nothing unless it is allowed.
  bool try_spend() noexcept {
    return allows(
        change([this](std::int64_t left) { return allows(left - token) ? left - token : left; }) -
        token);
  }

 private:
  static constexpr std::int64_t token = 1000;

  static std::int64_t checked_ratio(const options& given) {
    require_positive("retry_budget_options.max_tokens", given.max_tokens);
    require_between("retry_budget_options.token_ratio", given.token_ratio, 0.001, given.max_tokens);
    return std::llround(given.token_ratio * token);
  }

  /// Null for a partition that has spent nothing, unless it is about to.
  std::shared_ptr<retry_budget> account_of(const context& ctx, bool is_spending) noexcept {
    std::shared_ptr<retry_budget> whole(std::shared_ptr<retry_budget>(), this);
    if (!parts_) return whole;
    try {
      if (!is_spending) return parts_->find(parts_->name_of(ctx));
      has_parts_ = true;
      return parts_->of(ctx);
    } catch (...) {
      return whole;  // The call has no partition, since the user's function has thrown.
    }
  }

  bool allows(std::int64_t left) const noexcept { return left > full_ / 2; }

  /// Gives what was left before.
  template <std::invocable<std::int64_t> Next>
  std::int64_t change(Next next) noexcept {
    std::int64_t seen = left_.load();
    while (next(seen) != seen && !left_.compare_exchange_weak(seen, next(seen))) {
    }
    return seen;
  }

  const std::int64_t full_;
  const std::int64_t earned_;
  std::atomic<std::int64_t> left_;
  std::unique_ptr<partitions<retry_budget>> parts_;
  std::atomic<bool> has_parts_{false};
};

}  // namespace holdfast
