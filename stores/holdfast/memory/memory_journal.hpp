// A journal in memory, for tests: it outlives actors, and not the process.
#pragma once

#include <holdfast/kit/journal.hpp>

#include <deque>
#include <map>

namespace holdfast {

class MemoryJournal {
 public:
  task<void> append(std::string_view key, std::uint64_t after, std::vector<journal_record> events) {
    require_events(key, after, events);
    const std::lock_guard lock(mutex_);
    if (history_of(key).last() != after) throw conflict_after(after);
    std::ranges::move(events, std::back_inserter(keys_[std::string(key)].events));
    co_return;
  }

  task<std::vector<journal_record>> read(std::string_view key, std::uint64_t after,
                                         std::size_t limit) const {
    return read(key, after, limit, page_bytes(std::numeric_limits<std::size_t>::max()));
  }

  task<std::vector<journal_record>> read(std::string_view key, std::uint64_t after,
                                         std::size_t limit, page_bytes most) const {
    const std::lock_guard lock(mutex_);
    const history& kept = history_of(key);
    std::vector<journal_record> page;
    std::size_t bytes = 0;
    for (auto at = std::max(after, kept.trimmed); at < kept.last() && page.size() < limit; ++at) {
      page.push_back(kept.events[at - kept.trimmed]);
      bytes += detail::size_of(page.back());
      if (bytes >= most.size) break;
    }
    co_return page;
  }

  task<std::uint64_t> last_sequence(std::string_view key) const {
    const std::lock_guard lock(mutex_);
    co_return history_of(key).last();
  }

  task<void> save_snapshot(std::string_view key, journal_record snapshot) {
    require_snapshot(key, snapshot);
    const std::lock_guard lock(mutex_);
    auto& snapshots = keys_[std::string(key)].snapshots;
    const std::uint64_t number = snapshot.sequence;
    snapshots.insert_or_assign(number, std::move(snapshot));
    if (snapshots.size() > snapshots_kept) snapshots.erase(snapshots.begin());
    co_return;
  }

  task<std::optional<journal_record>> load_snapshot(std::string_view key,
                                                    std::uint64_t up_to) const {
    const std::lock_guard lock(mutex_);
    const auto& snapshots = history_of(key).snapshots;
    const auto beyond = snapshots.upper_bound(up_to);
    if (beyond == snapshots.begin()) co_return std::nullopt;
    co_return std::prev(beyond)->second;
  }

  task<void> trim(std::string_view key, std::uint64_t up_to) {
    const std::lock_guard lock(mutex_);
    if (history_of(key).snapshots.empty()) co_return;
    history& kept = keys_.find(key)->second;
    const std::uint64_t end = std::min({up_to, kept.snapshots.rbegin()->first, kept.last()});
    for (; kept.trimmed < end; ++kept.trimmed) kept.events.pop_front();
  }

 private:
  struct history {
    std::uint64_t last() const noexcept { return trimmed + events.size(); }

    std::uint64_t trimmed = 0;
    std::deque<journal_record> events;
    std::map<std::uint64_t, journal_record> snapshots;
  };

  const history& history_of(std::string_view key) const {
    const auto found = keys_.find(key);
    return found != keys_.end() ? found->second : none_;
  }

  mutable std::mutex mutex_;
  std::map<std::string, history, std::less<>> keys_;
  const history none_{};
};

}  // namespace holdfast
