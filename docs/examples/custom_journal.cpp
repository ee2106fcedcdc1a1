// A journal of your own, checked against the laws and then put to use.
#include <holdfast/actor.hpp>
#include <holdfast/testing/journal_contract.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

class MapJournal {
 public:
  using records = std::vector<journal_record>;

  task<void> append(std::string_view key, std::uint64_t after, records events) {
    require_events(key, after, events);
    const std::lock_guard lock(mutex_);
    history& kept = keys_[std::string(key)];
    if (kept.last != after) throw conflict_after(after);
    for (journal_record& each : events) kept.events[++kept.last] = std::move(each);
    co_return;
  }

  task<records> read(std::string_view key, std::uint64_t after, std::size_t limit) {
    const std::lock_guard lock(mutex_);
    const numbered& events = keys_[std::string(key)].events;
    records page;
    for (auto at = events.upper_bound(after); at != events.end() && page.size() < limit; ++at) {
      page.push_back(at->second);
    }
    co_return page;
  }

  task<std::uint64_t> last_sequence(std::string_view key) {
    const std::lock_guard lock(mutex_);
    co_return keys_[std::string(key)].last;
  }

  task<void> save_snapshot(std::string_view key, journal_record snapshot) {
    require_snapshot(key, snapshot);
    const std::lock_guard lock(mutex_);
    history& kept = keys_[std::string(key)];
    const std::uint64_t number = snapshot.sequence;
    if (number > kept.last) throw snapshot_without_event(number);
    numbered& snapshots = kept.snapshots;
    snapshots[number] = std::move(snapshot);
    if (snapshots.size() > snapshots_kept) snapshots.erase(snapshots.begin());
    co_return;
  }

  task<std::optional<journal_record>> load_snapshot(std::string_view key, std::uint64_t up_to) {
    const std::lock_guard lock(mutex_);
    const numbered& snapshots = keys_[std::string(key)].snapshots;
    const auto beyond = snapshots.upper_bound(up_to);
    if (beyond == snapshots.begin()) co_return std::nullopt;
    co_return std::prev(beyond)->second;
  }

  task<void> trim(std::string_view key, std::uint64_t up_to) {
    const std::lock_guard lock(mutex_);
    history& kept = keys_[std::string(key)];
    const std::uint64_t covered = kept.snapshots.empty() ? 0 : kept.snapshots.rbegin()->first;
    kept.events.erase(kept.events.begin(), kept.events.upper_bound(std::min(up_to, covered)));
    co_return;
  }

 private:
  using numbered = std::map<std::uint64_t, journal_record>;

  struct history {
    std::uint64_t last = 0;
    numbered events;
    numbered snapshots;
  };

  std::mutex mutex_;
  std::map<std::string, history> keys_;
};

int main() {
  const auto events = std::make_shared<MapJournal>();
  testing::check_journal_contract([&] { return events.get(); });

  const actor_system system;
  const event_source<int, int> visits{.key = "visits/", .fold = std::plus<>()};
  const auto count = [](int, const reply<int>& to) { return effect<int, int>{{1}, to}; };
  const auto pages = spawn_entities<reply<int>>(system, events, visits, count, {.max_live = 1});
  for (const char* page : {"home", "about", "home"}) {
    std::cout << page << ": " << query<int>(pages[page], std::identity(), 10s).value() << '\n';
  }
  return 0;
}
