// MemoryJournal's durable timers. Its lock guards this.
#pragma once

#include <holdfast/journal.hpp>

#include <set>

namespace holdfast::detail {

class memory_timers {
 public:
  std::vector<stored_timer> find(const std::string& key, const std::string& name) const {
    std::vector<stored_timer> found;
    for (auto at = rows_.lower_bound({key, name}); at != rows_.end() && at->first.key == key;
         ++at) {
      if (!name.empty() && at->first.name != name) break;
      found.push_back(at->second.timer);
    }
    return found;
  }

  bool has(const std::string& key, const stored_timer& timer) const {
    const auto found = rows_.find({key, timer.name});
    return found != rows_.end() && found->second.timer.due == timer.due;
  }

  void write(const std::string& key, const timer_writes& writes) {
    for (const auto& [name, timer] : writes.by_name) {
      const timer_address address{key, name};
      remove(address);
      if (!timer) continue;
      rows_.emplace(address, row{{name, timer->due, timer->data}, writes.family, timer->due});
      queues_[writes.family].emplace(timer->due, address);
    }
  }

  void erase(const std::string& key) {
    for (const stored_timer& each : find(key, "")) remove({key, each.name});
  }

  timer_claim claim(const std::string& family, calendar_time now, calendar_time until,
                    std::size_t limit) {
    auto& queue = queues_[family];
    timer_claim made;
    while (!queue.empty() && queue.begin()->first <= now && made.timers.size() < limit) {
      made.timers.push_back(queue.extract(queue.begin()).value().second);
    }
    for (const timer_address& each : made.timers) {
      rows_.at(each).claimable = until;
      queue.emplace(until, each);
    }
    if (!queue.empty()) made.next = queue.begin()->first;
    return made;
  }

  void adopt(const std::string& family) {
    for (const auto& [due, address] : std::set(queues_[""])) {
      if (address.key.size() <= family.size() || !address.key.starts_with(family)) continue;
      queues_[family].insert(queues_[""].extract({due, address}));
      rows_.at(address).family = family;
    }
  }

 private:
  struct row {
    stored_timer timer;
    std::string family;
    calendar_time claimable;
  };

  void remove(const timer_address& address) {
    const auto found = rows_.find(address);
    if (found == rows_.end()) return;
    queues_[found->second.family].erase({found->second.claimable, address});
    rows_.erase(found);
  }

  std::map<timer_address, row> rows_;
  std::map<std::string, std::set<std::pair<calendar_time, timer_address>>> queues_;
};

}  // namespace holdfast::detail
