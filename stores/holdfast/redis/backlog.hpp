// What Redis should have been told and was not: invalidations, and releases of leases.
// Any thread may use it.
#pragma once

#include <holdfast/redis/loop.hpp>
#include <holdfast/redis/names.hpp>

#include <bitset>
#include <map>

namespace holdfast::redis_detail {

class redis_backlog : boost::noncopyable {
 public:
  using slot_set = std::bitset<redis_slots>;

  struct entry {
    std::string key;
    std::string token;     ///< That of the lease to release. Empty for an invalidation.
    std::uint64_t serial;  ///< Grows with each addition.
  };

  /// Roughly what keeping a key takes, beyond its bytes.
  static constexpr std::size_t overhead = 160;

  redis_backlog(const redis_names& names, std::size_t max_bytes)
      : names_(names), max_bytes_(max_bytes) {}

  /// Past the limit only the key's slot is noted, and a lease is left to run out.
  void add(std::string_view key, const std::string& token = {}) {
    const std::lock_guard lock(changed_);
    name which{key, token};
    const bool is_new = !entries_.contains(which);
    if (!is_new || bytes_ + key.size() + overhead <= max_bytes_) {
      entries_[std::move(which)] = ++serial_;
      if (is_new) bytes_ += key.size() + overhead;
    } else if (token.empty()) {
      to_clear_.set(names_.slot(key));
    }
    on_added();
  }

  /// For an invalidation that was confirmed, but that a failover may have undone.
  void add_again(std::string_view key) {
    add(key);
    ++undone_;
  }

  void add_again(const slot_set& slots) {
    add(slots);
    ++undone_;
  }

  /// Makes the reads that are under way miss.
  void outdate_reads() noexcept { ++undone_; }

  std::uint64_t undone() const noexcept { return undone_; }

  void add(const slot_set& slots) {
    const std::lock_guard lock(changed_);
    to_clear_ |= slots;
    on_added();
  }

  /// Whether what Redis holds for `key` is outdated.
  bool outdates(std::string_view key) {
    if (is_empty_) return false;
    const std::size_t slot = names_.slot(key);
    const std::lock_guard lock(changed_);
    return to_clear_[slot] || being_cleared_[slot] || entries_.contains(name{key, ""});
  }

  bool has_to_clear(const slot_set& slots) {
    if (is_empty_) return false;
    const std::lock_guard lock(changed_);
    return ((to_clear_ | being_cleared_) & slots).any();
  }

  std::uint64_t serial() const noexcept { return serial_; }

  /// Says that a command has succeeded that was sent when `serial()` was `sent_at`.
  void settle(std::string_view key, const std::string& token, std::uint64_t sent_at) {
    if (is_empty_) return;
    const std::lock_guard lock(changed_);
    const auto found = entries_.find(name{key, token});
    if (found == entries_.end() || found->second > sent_at) return;
    entries_.erase(found);
    bytes_ -= key.size() + overhead;
    note_if_empty();
  }

  /// Up to `count` entries that come after `last`.
  std::vector<entry> page_after(const entry& last, std::size_t count) {
    std::vector<entry> page;
    const std::lock_guard lock(changed_);
    for (auto each = entries_.upper_bound({last.key, last.token});
         each != entries_.end() && page.size() < count; ++each) {
      page.push_back({each->first.first, each->first.second, each->second});
    }
    return page;
  }

  /// The slots to clear. They stay outdated until `end_clearing`.
  slot_set begin_clearing() {
    const std::lock_guard lock(changed_);
    return being_cleared_ = std::exchange(to_clear_, {});
  }

  void end_clearing(const slot_set& left) {
    const std::lock_guard lock(changed_);
    to_clear_ |= left;
    being_cleared_.reset();
    note_if_empty();
  }

  /// Says that a connection has come up.
  void hurry() {
    const std::lock_guard lock(changed_);
    is_hurried_ = true;
    changed_.notify_all();
  }

  void close() {
    is_closed_ = true;
    hurry();
  }

  /// Waits until there is something to send, and `not_before` or a new connection has come. False
  /// once it is closed.
  task<bool> wait(time_point not_before) {
    const auto is_hurried = [this] { return std::exchange(is_hurried_, false); };
    const auto has_work = [this] { return !is_empty_ || is_closed_; };
    co_await changed_.wait(is_hurried, not_before);
    co_await changed_.wait(has_work);
    co_return !is_closed_;
  }

 private:
  using name = std::pair<std::string, std::string>;

  void on_added() {
    const bool was_empty = is_empty_;
    note_if_empty();
    if (was_empty) changed_.notify_all();
  }

  void note_if_empty() {
    is_empty_ = entries_.empty() && to_clear_.none() && being_cleared_.none();
  }

  const redis_names& names_;
  const std::size_t max_bytes_;
  std::atomic<bool> is_empty_{true};
  std::atomic<bool> is_closed_{false};
  std::atomic<std::uint64_t> serial_{0};
  std::atomic<std::uint64_t> undone_{0};

  task_condition changed_;  // Guards the rest.
  std::map<name, std::uint64_t> entries_;
  std::size_t bytes_ = 0;
  slot_set to_clear_;
  slot_set being_cleared_;
  bool is_hurried_ = false;
};

}  // namespace holdfast::redis_detail
