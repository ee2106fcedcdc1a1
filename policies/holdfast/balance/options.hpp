// The replicas of an upstream, and when one is left out. See docs/replicas.md.
#pragma once

#include <holdfast/core/policy.hpp>

#include <set>

namespace holdfast {

/// The value of an attempt that says where it is to go.
struct replica {
  std::string address;
};

struct balance_options {
  std::vector<std::string> replicas{};  ///< Required. Any text will do for an address.
  std::vector<int> weights{};  ///< None, or one for each replica. With zero it gets no calls.
  bool affinity = false;       ///< Sends each key to one replica, for as long as that is well.

  int eject_after = 3;                            ///< Failures in a row.
  time_span eject_for = std::chrono::seconds(1);  ///< It doubles while the replica goes on failing,
  time_span max_eject_for = std::chrono::seconds(10);  ///< up to this, if it is longer.
  time_span ease_in = std::chrono::seconds(3);         ///< From its return to its full share.

  /// A failure that shows a working replica. If it is empty, those of `failure_kind::answer` do.
  std::function<bool(const failure&)> is_healthy{};

  /// What is wrong with an address, or nothing. A list with such an address is refused.
  std::function<std::optional<std::string>(const std::string& address)> check_address{};
  detail::twin_witness witness{};
};
BOOST_DESCRIBE_STRUCT(balance_options, (),
                      (replicas, weights, affinity, eject_after, eject_for, max_eject_for, ease_in))

inline balance_options completed_from(balance_options given, const balance_options& in_force) {
  if (!given.is_healthy) given.is_healthy = in_force.is_healthy;
  if (!given.check_address) given.check_address = in_force.check_address;
  return given;
}

struct replica_event {
  static constexpr std::string_view name = "replica";
  std::string_view kind() const noexcept { return is_ejected ? "ejected" : "returned"; }

  std::string_view address;
  bool is_ejected;
  time_span ejected_for;
};

namespace detail {

inline balance_options checked_balance(balance_options given) {
  const std::string of = "balance_options.";
  if (given.replicas.empty()) refuse(of + "replicas", "at least one address", "empty");
  std::set<std::string_view> seen;
  for (const std::string& address : given.replicas) {
    if (address.empty()) refuse(of + "replicas", "addresses", "a list with an empty one");
    if (const auto wrong = given.check_address ? given.check_address(address) : std::nullopt)
      refuse(of + "replicas", "addresses", "a list with " + *wrong);
    if (!seen.insert(address).second)
      refuse(of + "replicas", "distinct", "a list with " + address + " twice");
  }
  if (!given.weights.empty() && given.weights.size() != seen.size()) {
    refuse(of + "weights",
           "empty, or one for each of the " + std::to_string(seen.size()) + " addresses",
           "a list of " + std::to_string(given.weights.size()));
  }
  for (const int weight : given.weights) require_not_negative(of + "weights", weight);
  if (std::ranges::count(given.weights, 0) == std::ssize(seen))
    refuse(of + "weights", "above zero for some replica", "all zero");
  require_positive(of + "eject_after", given.eject_after);
  require_positive(of + "eject_for", given.eject_for);
  require_positive(of + "max_eject_for", given.max_eject_for);
  require_not_negative(of + "ease_in", given.ease_in);
  return given;
}

}  // namespace detail
}  // namespace holdfast
