#pragma once

#include <holdfast/adaptive_store.hpp>
#include <holdfast/lru_store.hpp>
#include <holdfast/memory/adaptive_order.hpp>
#include <holdfast/memory/lru_order.hpp>

namespace holdfast::detail {

memory_store::memory_store(const store_settings& given, std::unique_ptr<eviction_order> order,
                           const environment& env)
    : settings_(given),
      env_(env),
      order_(std::move(order)),
      shards_(memory_shard::count_for(given.max_size)),
      last_shard_(shards_.size() - 1) {
  const std::string options = std::string(given.name) + "::options.";
  require_positive(options + "max_size", given.max_size);
  require_positive(options + "cleanup_interval", given.cleanup_interval.value_or(forever));
  require_positive(options + "max_weight", given.max_weight);
  if (given.max_weight != unbounded && !given.weigher) {
    refuse(options + "weigher", "set where there is a max_weight", "empty");
  }
  start_sweeping();
}

memory_store::~memory_store() = default;

bool memory_store::erase(std::string_view key) {
  const hashed_key hashed(key);
  memory_shard& shard = shard_of(hashed);
  removed_entries removed;
  const std::lock_guard one_writer(writer_mutex_);
  const memory_entry* const entry = shard.find(hashed);
  if (entry == nullptr) return false;
  const std::lock_guard lock(shard.mutex);
  take_out(hashed, removal::outdated, removed);
  return !env_.passed(entry->expires);
}

bool memory_store::contains(std::string_view key) const {
  const hashed_key hashed(key);
  memory_shard& shard = shard_of(hashed);
  const std::lock_guard lock(shard.mutex);
  const memory_entry* const entry = shard.find(hashed);
  return entry != nullptr && !env_.passed(entry->expires);
}

void memory_store::clear() {
  for (memory_shard& shard : shards_) {
    removed_entries removed;
    const std::lock_guard one_writer(writer_mutex_);
    const std::lock_guard lock(shard.mutex);
    shard.for_each([&](const memory_entry& entry) {
      take_out(hashed_key(entry.key()), removal::forgotten, removed);
    });
    shard.shrink();
  }
}

store_statistics memory_store::statistics() const noexcept {
  store_statistics total{.evictions = evictions_};
  for (const memory_shard& shard : shards_) {
    total.hits += shard.hits.value();
    total.misses += shard.misses.value();
  }
  return total;
}

void memory_store::read_gauges(const gauge_reader& read) const {
  const store_statistics total = statistics();
  read({"cache_entries", "Values in memory.", static_cast<double>(size_)});
  read({"cache_evictions_total", "Values that were removed to make room.",
        static_cast<double>(total.evictions)});
  read({"cache_hits_total", "Reads that found a value.", static_cast<double>(total.hits)});
  read({"cache_misses_total", "Reads that found no value.", static_cast<double>(total.misses)});
  if (settings_.weigher) {
    read({"cache_weight", "What the values in memory weigh.", static_cast<double>(weight_)});
  }
}

void memory_store::use_environment(const environment& env) {
  if (env.simulation() == env_.simulation()) return;
  sweeper_.reset();
  for (memory_shard& shard : shards_) {
    shard.for_each([&](memory_entry& entry) {
      shard.set_expiry(entry, later(env.now(), env_.time_until(entry.expires)));
    });
  }
  env_ = env;
  start_sweeping();
}

memory_shard& memory_store::shard_of(const hashed_key& key) const noexcept {
  return shards_[(key.hash >> 24U) & last_shard_];
}

void memory_store::read(std::string_view key, const value_kind& wanted, bool takes_terms,
                        store_lookup how, copier copy, void* to) {
  const hashed_key hashed(key);
  memory_shard& shard = shard_of(hashed);
  memory_entry_ptr held;  // Declared before the lock, so released after it.
  bool has_expired = false;
  {
    const std::lock_guard lock(shard.mutex);
    memory_entry* const entry = shard.find(hashed);
    has_expired = entry != nullptr && env_.passed(entry->expires);
    const void* const value = entry != nullptr && !has_expired ? entry->value(wanted) : nullptr;
    if (value != nullptr && (takes_terms || entry->terms() == nullptr)) [[likely]] {
      if (how != store_lookup::uncounted) [[likely]] {
        shard.hits.add_one();
        order_->touch(shard, *entry);
      }
      if (wanted.is_small) return copy(to, value, entry->terms());
      held = entry;
    } else if (how == store_lookup::counted) {
      shard.misses.add_one();
    }
  }
  if (held) copy(to, held->value(wanted), held->terms());
  if (has_expired) remove_if_expired(hashed);
}

void memory_store::insert(std::string_view key, const new_value& given, time_span ttl) {
  require_key(key);
  require_positive("the TTL", ttl);
  const std::optional<std::size_t> weighed = settings_.weigher(given.payload);
  if (given.needs_weigher && !weighed && settings_.max_weight != unbounded) {
    erase(key);
    throw std::invalid_argument(
        "holdfast: a value of type " + given.payload.type_name() +
        " is not stored, as the store has a max_weight and no weigher takes "
        "it. Add a function for that type to " +
        std::string(settings_.name) + "::options.weigher.");
  }
  const bool goes_by_bytes = !settings_.weigher && given.bytes != 0;
  const std::size_t max_weight = goes_by_bytes ? default_max_bytes : settings_.max_weight;
  const std::size_t heaviness = goes_by_bytes ? given.bytes : weighed.value_or(1);
  if (heaviness > max_weight) return void(erase(key));

  const memory_entry_ptr entry = memory_entry::make(key, given);
  const time_point now = env_.now();
  entry->weight = heaviness;
  entry->expires = later(now, ttl);
  const hashed_key hashed(entry->key());
  memory_shard& shard = shard_of(hashed);

  removed_entries removed;
  const std::lock_guard one_writer(writer_mutex_);
  sweep_for_write(now, removed);
  // The old value stays readable until the new one takes its place.
  memory_entry* const replaced = shard.find(hashed);
  order_->expect(*entry, hashed.hash, replaced);
  make_room(*entry, replaced, max_weight, removed);

  const std::lock_guard lock(shard.mutex);
  if (replaced != nullptr) {
    order_->remove(shard, *replaced, hashed.hash, removal::forgotten);
    removed.keep(shard.replace(hashed, entry));
    weight_ += heaviness - replaced->weight;
  } else {
    shard.insert(entry);
    ++size_;
    weight_ += heaviness;
  }
  order_->add(shard, *entry);
}

void memory_store::make_room(const memory_entry& entry, const memory_entry* replaced,
                             std::size_t max_weight, removed_entries& removed) noexcept {
  const std::size_t freed = replaced != nullptr ? replaced->weight : 0;
  while ((replaced == nullptr && size_ >= settings_.max_size) ||
         weight_ - freed > max_weight - entry.weight) {
    const hashed_key victim(order_->victim(shards_, entry, replaced).key());
    const std::lock_guard lock(shard_of(victim).mutex);
    take_out(victim, removal::evicted, removed);
    ++evictions_;
  }
}

void memory_store::take_out(const hashed_key& key, removal why, removed_entries& removed) noexcept {
  memory_shard& shard = shard_of(key);
  memory_entry_ptr entry = shard.remove(key);
  order_->remove(shard, *entry, key.hash, why);
  --size_;
  weight_ -= entry->weight;
  removed.keep(std::move(entry));
}

}  // namespace holdfast::detail

namespace holdfast {

LruStore::LruStore(const options& given, const environment& env)
    : memory_store(
          {.name = "LruStore",
           .max_size = given.max_size,
           .cleanup_interval = given.cleanup_interval,
           .max_weight = given.max_weight,
           .weigher = given.weigher,
           .writes_per_sweep = 64},
          std::make_unique<detail::lru_order>(detail::memory_shard::count_for(given.max_size)),
          env) {
  const detail::single_owner<options> owner(given);
}

AdaptiveStore::AdaptiveStore(const options& given, const environment& env)
    : memory_store(
          {.name = "AdaptiveStore",
           .max_size = given.max_size,
           .cleanup_interval = given.cleanup_interval,
           .max_weight = given.max_weight,
           .weigher = given.weigher,
           // New keys do not push out the main queue, so only a sweep empties it.
           .writes_per_sweep = 1},
          std::make_unique<detail::adaptive_order>(
              given.max_size, given.weigher ? given.max_weight : detail::default_max_bytes),
          env) {
  const detail::single_owner<options> owner(given);
}

}  // namespace holdfast
