// The three ways in which a memory store removes expired entries: a read, writes, and a timer.
#pragma once

#include <holdfast/memory/eviction_order.hpp>

namespace holdfast::detail {

void memory_store::remove_if_expired(const hashed_key& key) {
  memory_shard& shard = shard_of(key);
  removed_entries removed;
  const std::lock_guard one_writer(writer_mutex_);
  const memory_entry* const entry = shard.find(key);
  if (entry == nullptr || !env_.passed(entry->expires)) return;
  const std::lock_guard lock(shard.mutex);
  take_out(key, removal::outdated, removed);
}

// Each write pays for a few steps, so the search gets round faster than writes can fill the store.
void memory_store::sweep_for_write(time_point now, removed_entries& removed) {
  if (++writes_since_sweep_ < settings_.writes_per_sweep) return;
  std::size_t steps = std::exchange(writes_since_sweep_, 0) * searched_per_write;
  for (std::size_t visited = 0; steps > 0 && visited < shards_.size(); ++visited) {
    memory_shard& shard = shards_[shard_to_sweep_];
    const bool is_due = shard.may_have_expired(now);
    steps -= is_due ? sweep_shard(shard, now, steps, removed) : 1;
    if (!is_due || shard.is_between_passes()) shard_to_sweep_ = (shard_to_sweep_ + 1) & last_shard_;
  }
}

void memory_store::sweep_everything() {
  const time_point now = env_.now();
  for (memory_shard& shard : shards_) {
    // The rest of a pass that writers began, and a whole one, see every entry.
    for (int passes = 0; passes < 2;) {
      removed_entries removed;
      const std::lock_guard one_writer(writer_mutex_);
      if (!shard.may_have_expired(now)) break;
      sweep_shard(shard, now, searched_per_lock, removed);
      if (shard.is_between_passes()) ++passes;
    }
  }
}

// Stops after `most` steps or at the end of a pass, and gives how many it took. Readers wait only
// while it changes the table.
std::size_t memory_store::sweep_shard(memory_shard& shard, time_point now, std::size_t most,
                                      removed_entries& removed) {
  for (std::size_t steps = 1; steps <= most; ++steps) {
    if (const memory_entry* const expired = shard.search(now)) {
      const hashed_key key(expired->key());
      const std::lock_guard lock(shard.mutex);
      take_out(key, removal::outdated, removed);
    }
    if (shard.is_between_passes()) {
      const std::lock_guard lock(shard.mutex);
      shard.shrink();
      return steps;
    }
  }
  return most;
}

void memory_store::start_sweeping() {
  if (!settings_.cleanup_interval) return;
  sweeper_.emplace(env_, *settings_.cleanup_interval, [this] { sweep_everything(); });
}

}  // namespace holdfast::detail
