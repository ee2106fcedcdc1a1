#pragma once

#include <holdfast/retry_budget.hpp>

#include <cmath>

namespace holdfast {

retry_budget::~retry_budget() = default;

retry_budget::retry_budget(const options& given)
    : full_(given.max_tokens * token), earned_(checked_ratio(given)), left_(full_) {
  require_partitioning("retry_budget_options.", given);
  if (!given.partition && !given.partition_by) return;
  const options each{given.max_tokens, given.token_ratio};
  parts_ = std::make_unique<partitions<retry_budget>>(
      given, [each](const std::string&) { return std::make_shared<retry_budget>(each); });
}

double retry_budget::tokens() const {
  std::int64_t least = left_;
  if (parts_) {
    for (const auto& each : parts_->all()) least = std::min<std::int64_t>(least, each->left_);
  }
  return static_cast<double>(least) / token;
}

void retry_budget::read_gauges(const gauge_reader& read, std::string_view policy) const {
  read({.name = "retry_budget_tokens",
        .help = "What is left of a retry budget.",
        .value = tokens(),
        .policy = policy});
  read({.name = "retry_budget_max_tokens",
        .help = "Its size. It allows no extra attempt at half of that.",
        .value = static_cast<double>(full_) / token,
        .policy = policy});
}

void retry_budget::record_success() noexcept {
  change([this](std::int64_t left) { return std::min(left + earned_, full_); });
}

void retry_budget::record_success(const context& ctx) noexcept {
  const bool has_parts = has_parts_.load(std::memory_order_relaxed);
  if (!has_parts && left_.load(std::memory_order_relaxed) == full_) return;
  if (detail::inner::call(ctx).credited.exchange(this) == this) return;
  if (const auto charged = account_of(ctx, false)) charged->record_success();
}

bool retry_budget::record_failure(const failure& error) noexcept {
  const std::int64_t cost = is_rejection(error) || error.code() == errc::not_ready ? 0 : token;
  return allows(change([=](std::int64_t left) { return std::max<std::int64_t>(left - cost, 0); }) -
                cost);
}

bool retry_budget::try_spend() noexcept {
  return allows(
      change([this](std::int64_t left) { return allows(left - token) ? left - token : left; }) -
      token);
}

std::int64_t retry_budget::checked_ratio(const options& given) {
  require_positive("retry_budget_options.max_tokens", given.max_tokens);
  require_between("retry_budget_options.token_ratio", given.token_ratio, 0.001, given.max_tokens);
  return std::llround(given.token_ratio * token);
}

std::shared_ptr<retry_budget> retry_budget::account_of(const context& ctx,
                                                       bool is_spending) noexcept {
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

}  // namespace holdfast
