// Remembers what a consumer has seen of a collection, and turns a new snapshot into a difference.
#pragma once

#include <holdfast/base/config.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <vector>

namespace holdfast {

template <class Key, class Value>
struct update {
  using key_type = Key;
  using mapped_type = Value;

  Key key{};
  std::optional<Value> value{};  ///< None for a removal.

  friend bool operator==(const update&, const update&) = default;
};

/// A source broke the protocol of collection subscriptions. Subscribing again would not help.
class subscription_error : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

namespace detail {

template <class Key, class Value, std::invocable<const Value&> Revision, class Equality>
class collection_diff {
 public:
  using batch = std::vector<update<Key, Value>>;

  collection_diff(Revision revision, Equality equal)
      : revision_(std::move(revision)), equal_(std::move(equal)) {}

  /// What the consumer gets for `updates`.
  batch operator()(batch updates, bool is_snapshot) {
    for (std::size_t place = 0; is_snapshot && place < updates.size(); ++place) {
      if (!updates[place].value) refuse(updates, place, "inside a snapshot");
    }
    if (is_snapshot && snapshots_++ != 0) return difference(std::move(updates));
    if constexpr (is_hashed) {
      if (is_snapshot) seen_.reserve(updates.size());
    }
    for (std::size_t place = 0; place < updates.size(); ++place) {
      const update<Key, Value>& each = updates[place];
      if (each.value) {
        remember(seen_.find(each.key), each);
      } else if (seen_.erase(each.key) == 0) {
        refuse(updates, place, "that it does not hold");
      }
    }
    return updates;
  }

 private:
  struct memory {
    std::remove_cvref_t<std::invoke_result_t<Revision&, const Value&>> revision;
    std::uint64_t arrival;   // Orders removals, so that they do not depend on the hash table.
    std::uint64_t snapshot;  // The last one that held the key.
  };

  static constexpr bool is_hashed = std::default_initializable<std::hash<Key>>;
  using table =
      std::conditional_t<is_hashed, std::unordered_map<Key, memory>, std::map<Key, memory>>;

  [[noreturn]] static void refuse(const batch& updates, std::size_t place, const char* what) {
    std::ostringstream message;
    message << "holdfast: the source removed a key " << what << ": ";
    if constexpr (requires { message << updates[place].key; }) {
      message << updates[place].key;
    } else {
      message << "that of update " << place << " of its batch";
    }
    throw subscription_error(message.str());
  }

  void remember(typename table::iterator known, const update<Key, Value>& change) {
    if (known == seen_.end()) {
      seen_.emplace(change.key,
                    memory{std::invoke(revision_, *change.value), ++arrivals_, snapshots_});
    } else {
      known->second.revision = std::invoke(revision_, *change.value);
    }
  }

  batch difference(batch snapshot) {
    batch changes;
    std::size_t held = 0;
    // Backwards, so that of a key's repeats the last one counts.
    for (auto each = snapshot.rbegin(); each != snapshot.rend(); ++each) {
      const auto known = seen_.find(each->key);
      if (known != seen_.end() && std::exchange(known->second.snapshot, snapshots_) == snapshots_)
        continue;
      ++held;
      const Value& value = *each->value;
      if (known != seen_.end() && equal_(known->second.revision, std::invoke(revision_, value)))
        continue;
      remember(known, *each);
      changes.push_back(std::move(*each));
    }
    std::reverse(changes.begin(), changes.end());
    if (held != seen_.size()) add_removals(changes);
    return changes;
  }

  void add_removals(batch& changes) {
    std::vector<std::pair<std::uint64_t, typename table::iterator>> gone;
    for (auto each = seen_.begin(); each != seen_.end(); ++each) {
      if (each->second.snapshot != snapshots_) gone.emplace_back(each->second.arrival, each);
    }
    std::ranges::sort(gone, {}, [](const auto& each) { return each.first; });
    for (const auto& each : gone)
      changes.push_back({std::move(seen_.extract(each.second).key()), {}});
  }

  [[no_unique_address]] Revision revision_;
  [[no_unique_address]] Equality equal_;
  table seen_;
  std::uint64_t snapshots_ = 0;
  std::uint64_t arrivals_ = 0;
};

}  // namespace detail
}  // namespace holdfast
