#pragma once

#include <holdfast/memory/lru_store.hpp>

namespace holdfast {

LruStore::LruStore(const options& given, const environment& env)
    : options_(given),
      shards_(given.max_size <= exact_up_to ? 1 : shard_count),
      oldest_use_(shards_.size()) {
  require_positive("LruStore::options.max_size", given.max_size);
  require_positive("LruStore::options.cleanup_interval", given.cleanup_interval.value_or(forever));
  env_ = env;
  start_sweeping();
}

bool LruStore::erase(std::string_view key) {
  const detail::hashed_key hashed(key);
  detail::lru_shard& shard = shard_of(hashed);
  detail::lru_entry_ptr removed;
  const std::lock_guard lock(shard.mutex);
  removed = remove(shard, hashed);
  return removed && !env_.passed(removed->expires);
}

bool LruStore::contains(std::string_view key) const {
  const detail::hashed_key hashed(key);
  detail::lru_shard& shard = shard_of(hashed);
  const std::lock_guard lock(shard.mutex);
  const detail::lru_entry_ptr* found = shard.find(hashed);
  return found != nullptr && !env_.passed((*found)->expires);
}

void LruStore::use_environment(const environment& env) {
  if (env.simulation() == env_.simulation()) return;
  sweeper_.reset();
  for (detail::lru_shard& shard : shards_) {
    for (detail::lru_entry& entry : shard.order()) {
      entry.expires = later(env.now(), env_.time_until(entry.expires));
    }
  }
  env_ = env;
  start_sweeping();
}

detail::lru_shard& LruStore::shard_of(const detail::hashed_key& key) const noexcept {
  return shards_[(key.hash >> 24U) & (shards_.size() - 1)];
}

// Reads seldom write the shared counter, so the order between shards is exact only to a tick.
void LruStore::touch(detail::lru_shard& shard, detail::lru_entry& entry) noexcept {
  if (++shard.reads % reads_per_tick == 0) tick_.fetch_add(1, std::memory_order_relaxed);
  entry.last_use = tick_.load(std::memory_order_relaxed);
  shard.touch(entry);
}

detail::lru_entry_ptr LruStore::remove(detail::lru_shard& shard,
                                       const detail::hashed_key& key) noexcept {
  detail::lru_entry_ptr removed = shard.remove(key);
  if (removed) --size_;
  return removed;
}

void LruStore::insert(const detail::lru_entry_ptr& entry) {
  const detail::hashed_key hashed(entry->key);
  detail::lru_shard& shard = shard_of(hashed);
  detail::lru_entry_ptr displaced;
  const std::lock_guard one_writer(insert_mutex_);
  std::unique_lock lock(shard.mutex);
  displaced = remove(shard, hashed);
  if (size_ >= options_.max_size) {
    lock.unlock();
    displaced = evict();
    if (displaced) evictions_.fetch_add(1, std::memory_order_relaxed);
    lock.lock();
  }
  entry->last_use = tick_.fetch_add(1, std::memory_order_relaxed);
  shard.insert(entry);
  ++size_;
}

// `oldest_use_` holds lower bounds, so the shard with the lowest has the oldest entry once its
// bound proves exact.
detail::lru_entry_ptr LruStore::evict() {
  while (size_ >= options_.max_size) {
    const auto bound = std::min_element(oldest_use_.begin(), oldest_use_.end());
    detail::lru_shard& shard = shards_[static_cast<std::size_t>(bound - oldest_use_.begin())];
    const std::lock_guard lock(shard.mutex);
    const auto oldest_use = [&] {
      return shard.order().empty() ? tick_.load() + 1 : shard.order().front().last_use;
    };
    if (!shard.order().empty() && oldest_use() <= *bound) {
      detail::lru_entry_ptr evicted = remove(shard, detail::hashed_key(shard.order().front().key));
      *bound = oldest_use();
      return evicted;
    }
    *bound = oldest_use();
  }
  return nullptr;
}

void LruStore::remove_expiring_by(time_point time) {
  std::vector<detail::lru_entry_ptr> removed;
  for (detail::lru_shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    for (auto each = shard.order().begin(); each != shard.order().end();) {
      const detail::lru_entry& entry = *each++;
      if (entry.expires > time) continue;
      removed.emplace_back();  // First, so that a failure to grow destroys no value.
      removed.back() = remove(shard, detail::hashed_key(entry.key));
    }
  }
}

void LruStore::start_sweeping() {
  if (!options_.cleanup_interval) return;
  sweeper_.emplace(env_, *options_.cleanup_interval, [this] { remove_expiring_by(env_.now()); });
}

}  // namespace holdfast
