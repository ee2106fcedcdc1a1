// The arguments of a client's pipeline: the user's, completed with what suits HTTP.
#pragma once

#include <holdfast/adaptive_limit.hpp>
#include <holdfast/balance.hpp>
#include <holdfast/bulkhead.hpp>
#include <holdfast/circuit_breaker.hpp>
#include <holdfast/hedge.hpp>
#include <holdfast/http/keys.hpp>
#include <holdfast/observe.hpp>
#include <holdfast/retry.hpp>
#include <holdfast/timeout.hpp>
#include <holdfast/total_timeout.hpp>

namespace holdfast::http::detail {

template <class Policy, class Role>
concept has_role = std::same_as<typename Policy::role, Role>;

/// Any argument but `retry_options` stays as it is.
template <class Argument>
Argument with_budget(Argument given) {
  if constexpr (std::same_as<Argument, retry_options>) {
    if (!given.budget)
      given.budget = std::make_shared<retry_budget>(
          retry_budget_options{.max_tokens = 100, .partition = origin_of});
  }
  return given;
}

/// As a tuple: the options of a policy that was given none. Empty where its own defaults serve.
template <class Options>
auto default_options() {
  using std::chrono::seconds;
  if constexpr (std::same_as<Options, observe_options>) {
    return std::tuple(observe_options{.observer = [](const any_event&) {}});
  } else if constexpr (std::same_as<Options, total_timeout_options>) {
    return std::tuple(total_timeout_options{.after = seconds(30)});
  } else if constexpr (std::same_as<Options, retry_options>) {
    return std::tuple(with_budget(retry_options()));
  } else if constexpr (holdfast::detail::among<Options, hedge_options, circuit_breaker_options,
                                               adaptive_limit_options>) {
    return std::tuple(Options());
  } else if constexpr (std::same_as<Options, bulkhead_options>) {
    return std::tuple(bulkhead_options{.max_concurrent = 512, .max_queued = 10'000});
  } else if constexpr (std::same_as<Options, timeout_options>) {
    return std::tuple(timeout_options{.after = seconds(10)});
  } else {
    return std::tuple();
  }
}

template <class Policy, class... Args>
concept lacks_options = requires { typename Policy::options; } &&
                        !holdfast::detail::among<typename Policy::options, Args...> &&
                        !holdfast::detail::among<Policy, Args...>;

template <class Policy, class... Args>
auto missing_options() {
  if constexpr (lacks_options<Policy, Args...>) {
    return default_options<typename Policy::options>();
  } else {
    return std::tuple();
  }
}

inline std::string replica_or_origin(const call_info& call) {
  const replica* const chosen = call.get<replica>();
  return chosen != nullptr ? chosen->address : origin_of(call.key());
}

inline std::optional<std::string> fault_of_replica(const std::string& address) {
  return url::of_replica(address) ? std::nullopt : std::optional(url::unusable_replica(address));
}

/// Checks of addresses, and partitions, so that one server's trouble keeps no request from the
/// others.
template <bool is_balanced, class Argument>
Argument completed(Argument given) {
  if constexpr (holdfast::detail::among<Argument, circuit_breaker_options, bulkhead_options,
                                        adaptive_limit_options>) {
    if (given.partition || given.partition_by) return given;
    if (is_balanced) given.partition_by = replica_or_origin;
    if (!is_balanced) given.partition = origin_of;
  }
  if constexpr (std::same_as<Argument, hedge_options>) {
    if (!given.partition && !given.partition_by) given.partition = origin_of;
  }
  if constexpr (std::same_as<Argument, balance_options>) {
    if (!given.check_address) given.check_address = fault_of_replica;
  }
  return given;
}

template <class Argument>
auto unless_client_options(const Argument& given) {
  if constexpr (std::same_as<Argument, client_options>) {
    return std::tuple();
  } else {
    return std::tie(given);
  }
}

/// The argument of that type, or else the default.
template <std::default_initializable Wanted, class... Args>
Wanted given_among(const Args&... args) {
  Wanted found;
  [[maybe_unused]] const auto take = [&]<class Argument>(const Argument& argument) {
    if constexpr (std::same_as<Argument, Wanted>) found = argument;
  };
  (take(args), ...);
  return found;
}

}  // namespace holdfast::http::detail
