// Which primary holds which slots, and how a Cluster's replies say so. It does no I/O.
#pragma once

#include <holdfast/redis/names.hpp>
#include <holdfast/redis/request.hpp>

#include <algorithm>
#include <set>

namespace holdfast::redis_detail {

/// A node leaves out the host, or writes "?", where it means its own or does not know.
inline redis_endpoint announced(const std::string& host, long long port, const redis_endpoint& by) {
  if (!host.empty() && host != "?") return {host, static_cast<std::uint16_t>(port)};
  return by.host.empty() ? by : redis_endpoint{by.host, static_cast<std::uint16_t>(port)};
}

/// From "host:port", where an IPv6 address has no brackets.
inline redis_endpoint announced(const std::string& text, const redis_endpoint& by) {
  const std::size_t colon = text.rfind(':');
  const auto port = codec<std::uint16_t>::decode(text.substr(colon + 1));
  return announced(text.substr(0, colon), port.value_or(0), by);
}

inline std::vector<std::string> split_at(const char* separators, const std::string& text) {
  std::vector<std::string> parts;
  boost::algorithm::split(parts, text, boost::is_any_of(separators));
  return parts;
}

/// `MOVED` says where a slot is from now on, and `ASK` where one key of it has gone already.
struct redis_redirect {
  static std::optional<redis_redirect> in(const redis_reply& reply, const redis_endpoint& by) {
    if (!reply.is_error()) return std::nullopt;
    const std::vector<std::string> words = split_at(" ", reply.text);
    if (words.size() != 3 || (words[0] != "MOVED" && words[0] != "ASK")) return std::nullopt;
    const std::size_t slot = codec<std::size_t>::decode(words[1]).value_or(0) % redis_slots;
    return redis_redirect{words[0] == "MOVED", slot, announced(words[2], by)};
  }

  bool is_for_good;
  std::size_t slot;
  redis_endpoint to;
};

/// One server is a layout of one shard. A slot that nobody holds counts as the first shard's.
class redis_layout {
 public:
  redis_layout(const redis_endpoint& only, bool is_cluster)
      : primaries{only}, shards_(is_cluster ? redis_slots : 0) {}

  /// From the reply of `by` to CLUSTER SLOTS.
  redis_layout(const redis_reply& ranges, const redis_endpoint& by) : shards_(redis_slots) {
    for (const redis_reply& range : ranges.items) {
      const auto node = [&](std::size_t at) {
        return announced(range[at][0].text, range[at][1].number, by);
      };
      const auto last = std::min(static_cast<std::size_t>(range[1].number), redis_slots - 1);
      assign(static_cast<std::size_t>(range[0].number), last, node(2));
      ids_.push_back(range[2][2].text);
      for (std::size_t at = 3; at < range.items.size(); ++at) replicas.insert(node(at));
    }
    if (primaries.empty()) primaries.push_back(by);
  }

  bool is_cluster() const noexcept { return !shards_.empty(); }
  std::size_t shard_of(std::size_t slot) const noexcept { return is_cluster() ? shards_[slot] : 0; }

  void assign(std::size_t first, std::size_t last, const redis_endpoint& to) {
    const auto shard = std::ranges::find(primaries, to) - primaries.begin();
    if (shard == std::ssize(primaries)) primaries.push_back(to);
    for (std::size_t slot = first; slot <= last; ++slot) {
      shards_[slot] = static_cast<std::uint16_t>(shard);
    }
  }

  bool routes_like(const redis_layout& other) const {
    return primaries == other.primaries && shards_ == other.shards_;
  }

  /// The live primaries in a reply to CLUSTER NODES that this lacks. One that is importing its
  /// first slot has keys, and is in no reply to CLUSTER SLOTS.
  std::vector<redis_endpoint> newcomers(const redis_reply& nodes) const {
    std::vector<redis_endpoint> found;
    for (const std::string& line : split_at("\n", nodes.text)) {
      const std::vector<std::string> words = split_at(" ", line);  // Its id, address and flags.
      if (words.size() < 3 || (words[2] != "master" && words[2] != "myself,master")) continue;
      const redis_endpoint node = announced(split_at("@", words[1])[0], primaries.front());
      if (std::ranges::count(ids_, words[0]) + std::ranges::count(primaries, node) == 0) {
        found.push_back(node);
      }
    }
    return found;
  }

  std::vector<redis_endpoint> primaries;
  std::set<redis_endpoint> replicas;

 private:
  std::vector<std::uint16_t> shards_;  // By slot.
  std::vector<std::string> ids_;
};

using redis_layout_ptr = std::shared_ptr<const redis_layout>;

/// Whether a reply to CLUSTER INFO is from a node that is in touch with most of the others.
inline bool shows_sound_cluster(const redis_reply& info) {
  return info.text.find("cluster_state:ok") != std::string::npos;
}

}  // namespace holdfast::redis_detail
