#pragma once

#include <holdfast/memory/memory_store.hpp>

#include <boost/core/demangle.hpp>

namespace holdfast::detail {

memory_store::memory_store(const store_settings& given, std::unique_ptr<eviction_order> order,
                           const environment& env)
    : settings_(given),
      env_(env),
      order_(std::move(order)),
      shards_(memory_shard::count_for(given.max_size)) {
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
  store_statistics total{.evictions = evictions_.value()};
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

void memory_store::insert(const memory_entry_ptr& entry, std::size_t heaviness, time_span ttl) {
  if (heaviness > settings_.max_weight) {
    erase(entry->key());
    return;
  }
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
  make_room(*entry, replaced, removed);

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

void memory_store::refuse_unweighed(std::string_view key, const std::type_info& type) {
  erase(key);
  throw std::invalid_argument("holdfast: a value of type " + boost::core::demangle(type.name()) +
                              " is not stored, as the store has a max_weight and no weigher takes "
                              "it. Add a function for that type to " +
                              std::string(settings_.name) + "::options.weigher.");
}

void memory_store::make_room(const memory_entry& entry, const memory_entry* replaced,
                             removed_entries& removed) noexcept {
  const std::size_t freed = replaced != nullptr ? replaced->weight : 0;
  while ((replaced == nullptr && size_ >= settings_.max_size) ||
         weight_ - freed > settings_.max_weight - entry.weight) {
    const hashed_key victim(order_->victim(shards_, entry, replaced).key());
    const std::lock_guard lock(shard_of(victim).mutex);
    take_out(victim, removal::evicted, removed);
    evictions_.add_one();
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
