#pragma once

#include <holdfast/memory/shard.hpp>

#include <algorithm>

namespace holdfast::detail {

void memory_shard::insert(const memory_entry_ptr& entry) {
  const bool rehashes = table_.size() >= table_.max_load();
  const memory_entry* const next =
      rehashes && !is_between_passes() ? cursor_->entry.get() : nullptr;
  table_.insert(slot{entry});
  note_expiry(entry->expires);
  if (!rehashes) return;
  // The pass goes on, since frequent rehashes would starve one that began again. It may now miss
  // entries, so it cannot raise the bound.
  cursor_ = next != nullptr ? table_.find(hashed_key(next->key())) : table_.end();
  earliest_of_pass_ = earliest_;
}

memory_entry_ptr memory_shard::replace(const hashed_key& key, memory_entry_ptr entry) noexcept {
  note_expiry(entry->expires);
  return std::exchange(table_.find(key)->entry, std::move(entry));
}

memory_entry_ptr memory_shard::remove(const hashed_key& key) noexcept {
  const table::const_iterator found = table_.find(key);
  if (found == cursor_) advance();
  memory_entry_ptr entry = std::move(found->entry);
  table_.erase(found);
  return entry;
}

void memory_shard::set_expiry(memory_entry& entry, time_point expires) noexcept {
  entry.expires = expires;
  note_expiry(expires);
}

memory_entry* memory_shard::search(time_point now) noexcept {
  if (is_between_passes()) {
    cursor_ = table_.begin();
    earliest_of_pass_ = time_point::max();
  }
  if (table_.empty()) {
    earliest_ = time_point::max();
    return nullptr;
  }
  memory_entry& entry = *cursor_->entry;
  const bool has_expired = entry.expires <= now;
  if (!has_expired) note_expiry(entry.expires);
  advance();
  return has_expired ? &entry : nullptr;
}

void memory_shard::shrink() {
  if (table_.bucket_count() / 8 <= std::max<std::size_t>(table_.size(), 8)) return;
  table_.rehash(0);
  cursor_ = table_.end();
}

void memory_shard::note_expiry(time_point expires) noexcept {
  earliest_ = std::min(earliest_, expires);
  earliest_of_pass_ = std::min(earliest_of_pass_, expires);
}

void memory_shard::advance() noexcept {
  if (++cursor_ == table_.end()) earliest_ = earliest_of_pass_;
}

}  // namespace holdfast::detail
