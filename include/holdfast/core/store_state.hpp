// What all the pipelines on one store share in a process, so that an invalidation through any of
// them reaches the others.
#pragma once

#include <holdfast/base/fork_mutex.hpp>
#include <holdfast/core/run_table.hpp>
#include <holdfast/store.hpp>

#include <map>

namespace holdfast::detail {

class store_state : pinned {
 public:
  explicit store_state(const void* store) noexcept : store_(store) {}

  ~store_state() {
    for (const listed_notes* each = notes_; each != nullptr;)
      delete std::exchange(each, each->other);
    if (store_ == nullptr) return;
    const std::lock_guard lock(all().mutex);
    const auto entry = all().states.find(store_);
    if (entry != all().states.end() && entry->second.expired()) all().states.erase(entry);
  }

  /// A new one each time, if `store` is null.
  static std::shared_ptr<store_state> of(const void* store) {
    if (store == nullptr) return std::make_shared<store_state>(store);
    const std::lock_guard lock(all().mutex);
    std::weak_ptr<store_state>& entry = all().states[store];
    std::shared_ptr<store_state> state = entry.lock();
    if (!state) entry = state = std::make_shared<store_state>(store);
    return state;
  }

  /// Two threads may each make one, and both then get the first.
  store_notes& notes(const std::type_info& type, store_notes* (*make)()) {
    for (const listed_notes* first = notes_;;) {
      for (const listed_notes* each = first; each != nullptr; each = each->other) {
        if (each->type == type) return *each->notes;
      }
      std::unique_ptr<const listed_notes> added(
          new listed_notes{type, std::unique_ptr<store_notes>(make()), first});
      if (notes_.compare_exchange_strong(first, added.get())) return *added.release()->notes;
    }
  }

  void forget(std::string_view key) const {
    for (const listed_notes* each = notes_; each != nullptr; each = each->other)
      each->notes->forget(key);
  }

  void forget_tag(std::string_view name) const {
    for (const listed_notes* each = notes_; each != nullptr; each = each->other)
      each->notes->forget_tag(name);
  }

  run_table runs;

 private:
  struct listed_notes {
    const std::type_info& type;
    std::unique_ptr<store_notes> notes;
    const listed_notes* other;
  };

  struct directory {
    fork_mutex mutex;
    std::map<const void*, std::weak_ptr<store_state>> states;
  };

  static directory& all() {
    static directory& only = *new directory;
    return only;
  }

  const void* const store_;
  std::atomic<const listed_notes*> notes_{nullptr};
};

}  // namespace holdfast::detail
