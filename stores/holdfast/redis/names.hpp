// The names that a store uses in Redis. They are part of the stored format: see docs/redis.md.
#pragma once

#include <holdfast/policy.hpp>
#include <holdfast/shared_store.hpp>

#include <boost/algorithm/string/replace.hpp>
#include <boost/crc.hpp>

namespace holdfast::redis_detail {

inline constexpr std::size_t redis_slots = 16'384;

/// What is between a name's first '{' and the next '}'. Empty if there is no such thing.
inline std::string_view hash_tag_of(std::string_view name) noexcept {
  const std::size_t open = name.find('{');
  const std::size_t close = name.find('}', open);
  if (close == std::string_view::npos) return {};
  return name.substr(open + 1, close - open - 1);
}

inline std::size_t crc16_of(std::string_view text) noexcept {
  return boost::crc<16, 0x1021, 0, 0, false, false>(text.data(), text.size());
}

/// Where a Cluster keeps a name.
inline std::size_t slot_of_name(std::string_view name) noexcept {
  const std::string_view tag = hash_tag_of(name);
  return crc16_of(tag.empty() ? name : tag) % redis_slots;
}

class redis_names {
 public:
  redis_names(std::string prefix, unsigned database)
      : prefix_(std::move(prefix)),
        has_tag_(!hash_tag_of(prefix_).empty()),
        cluster_prefix_(has_tag_ || !has_braces(prefix_) ? prefix_ : without_braces(prefix_)),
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

  std::string lease(std::string_view key) const { return (prefix_ + leases).append(key); }

  std::string rate(std::string_view limit, std::string_view partition) const {
    std::string name = prefix_ + rates + std::to_string(limit.size());
    return name.append(":").append(limit).append(partition);
  }

  std::string tag_log() const { return prefix_ + tags; }

  /// See `redis_restart_check`. On a Cluster it is spelt already, and `number` picks the slot.
  std::string marker(bool on_cluster, unsigned number) const {
    return start(on_cluster) + markers + std::to_string(number);
  }

  bool has_one_slot() const noexcept { return has_tag_; }

  /// Never exists.
  std::string probe() const { return prefix_ + "~probe"; }

  const std::string& channel() const noexcept { return channel_; }

  /// Turns one of those names into its form on a Cluster, where a lease must be in its value's
  /// slot, and a user's braces must not herd keys into one. A tag in the prefix is meant to.
  void spell_for_cluster(std::string& name) const {
    if (has_tag_) return;
    const std::string_view rest = std::string_view(name).substr(prefix_.size());
    if (rest.starts_with(leases)) {
      std::string tag = value(rest.substr(std::string_view(leases).size()));
      spell_for_cluster(tag);
      name = cluster_prefix_ + leases + '{' + tag + '}';
    } else if (has_braces(rest)) {
      name = cluster_prefix_ + (rest.starts_with(rates) ? rates : "~") + '%' + without_braces(rest);
    } else if (cluster_prefix_.size() != prefix_.size()) {
      name.replace(0, prefix_.size(), cluster_prefix_);
    }
  }

  std::size_t slot(std::string_view key) const {
    std::string name = value(key);
    spell_for_cluster(name);
    return slot_of_name(name);
  }

  // How the names that a scan finds begin.
  const std::string& start(bool on_cluster) const { return on_cluster ? cluster_prefix_ : prefix_; }
  std::string start_of_leases(bool on_cluster) const { return start(on_cluster) + leases; }

  /// Whether a name that a scan has found is no part of the cache, so that `clear` leaves it.
  bool is_kept(std::string_view name, bool on_cluster) const {
    name.remove_prefix(start(on_cluster).size());
    return name.starts_with(rates) || name.starts_with(markers);
  }

  /// Whether a name that a scan has found is a value's.
  bool is_value(std::string_view name, bool on_cluster) const {
    name.remove_prefix(start(on_cluster).size());
    if (name.starts_with("~%")) name.remove_prefix(2);
    return !name.starts_with(leases) && !name.starts_with(tag_key_prefix) && name != tags;
  }

 private:
  static constexpr const char* tags = "~tags";
  static constexpr const char* leases = "~lease:";
  static constexpr const char* rates = "~rate:";
  static constexpr const char* markers = "~server:";

  static bool has_braces(std::string_view text) noexcept {
    return text.find('{') != std::string_view::npos || text.find('}') != std::string_view::npos;
  }

  static std::string without_braces(std::string_view text) {
    std::string escaped(text);
    boost::replace_all(escaped, "%", "%25");
    boost::replace_all(escaped, "{", "%7B");
    boost::replace_all(escaped, "}", "%7D");
    return escaped;
  }

  std::string prefix_;
  bool has_tag_;
  std::string cluster_prefix_;
  std::string channel_;
};

}  // namespace holdfast::redis_detail
