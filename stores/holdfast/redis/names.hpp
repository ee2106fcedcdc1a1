// The names that a store uses in Redis. They are part of the stored format: see docs/redis.md.
#pragma once

#include <holdfast/base/require.hpp>

namespace holdfast::detail {

class redis_names {
 public:
  redis_names(std::string prefix, unsigned database)
      : prefix_(std::move(prefix)),
        leases_(prefix_ + "~lease:"),
        rates_(prefix_ + "~rate:"),
        // Channels are the same in every database.
        channel_(prefix_ + "~changes:" + std::to_string(database)) {}

  /// A user's leading '~' is doubled, so that no key is taken for a lease.
  std::string value(std::string_view key) const {
    require_key(key);
    std::string name;
    name.reserve(prefix_.size() + 1 + key.size());
    name.append(prefix_).append(key.starts_with('~') ? "~" : "").append(key);
    return name;
  }

  std::string lease(std::string_view key) const { return std::string(leases_).append(key); }
  bool is_lease(std::string_view name) const noexcept { return name.starts_with(leases_); }

  std::string rate(std::string_view limit, std::string_view partition) const {
    return (rates_ + std::to_string(limit.size())).append(":").append(limit).append(partition);
  }
  bool is_rate(std::string_view name) const noexcept { return name.starts_with(rates_); }

  const std::string& channel() const noexcept { return channel_; }

  // Patterns for SCAN.
  std::string all_leases() const { return starting_with(leases_); }
  std::string everything() const { return starting_with(prefix_); }

 private:
  static std::string starting_with(const std::string& text) {
    std::string pattern;
    for (const char each : text) pattern.append({'\\', each});
    return pattern + '*';
  }

  std::string prefix_;
  std::string leases_;
  std::string rates_;
  std::string channel_;
};

}  // namespace holdfast::detail
