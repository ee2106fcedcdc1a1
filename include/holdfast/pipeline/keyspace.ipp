#pragma once

#include <holdfast/pipeline/keyspace.hpp>

#include <map>

namespace holdfast::detail {

std::shared_ptr<run_table> runs_of_store(const void* store) {
  struct directory {
    std::mutex mutex;
    std::map<const void*, std::weak_ptr<run_table>> tables;
  };
  static directory& all = *new directory;
  struct listed_table : run_table {
    explicit listed_table(const void* of) noexcept : store(of) {}
    ~listed_table() {
      const std::lock_guard lock(all.mutex);
      const auto entry = all.tables.find(store);
      if (entry != all.tables.end() && entry->second.expired()) all.tables.erase(entry);
    }
    const void* store;
  };

  if (store == nullptr) return std::make_shared<run_table>();
  const std::lock_guard lock(all.mutex);
  std::weak_ptr<run_table>& entry = all.tables[store];
  std::shared_ptr<run_table> table = entry.lock();
  if (!table) entry = table = std::make_shared<listed_table>(store);
  return table;
}

}  // namespace holdfast::detail
