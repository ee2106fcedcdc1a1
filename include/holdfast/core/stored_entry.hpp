// The forms in which a store holds a cache's value: plain, dated or tagged. One whose tag has been
// invalidated is neither found nor sealed.
#pragma once

#include <holdfast/core/store_state.hpp>
#include <holdfast/shared_store.hpp>
#include <holdfast/sync/task_group.hpp>

#include <limits>

namespace holdfast {

/// How far the invalidations of tags had come when a load began: in this process, and in a
/// `tagging_store`. The default is a load that none can have outdated.
struct load_start {
  std::uint64_t here = std::numeric_limits<std::uint64_t>::max();
  std::optional<tag_count> in_store{};
};

namespace detail {

template <class T>
using found_entry = std::optional<tagged_value<T>>;

/// A store that keeps values as they are must be asked for each form by itself.
struct entry_forms {
  bool is_dated;
  bool is_tagged;
};

/// `look.operator()<Stored>(key, is_last_form)` gives a `std::optional<Stored>` at once.
template <class T, any_store Store, class Look>
found_entry<T> tagged_entry_by(Look look, std::string_view key) {
  found_entry<T> entry = look.template operator()<tagged_value<T>>(key, true);
  const auto holds = [&](const tag_seal& seal) {
    if constexpr (sync_store<Store>) {
      return !*seal.is_broken;
    } else {
      const auto token = look.template operator()<tag_token>(key_of_tag(seal.name), true);
      return token && token->number == seal.token;
    }
  };
  if (entry && entry->seals && !std::ranges::all_of(*entry->seals, holds)) entry.reset();
  return entry;
}

template <class T, any_store Store, class Look>
found_entry<T> entry_by(Look look, std::string_view key, entry_forms forms) {
  if (forms.is_dated) {
    auto entry = look.template operator()<dated<T>>(key, false);
    if (entry) return tagged_value<T>{std::move(*entry)};
  }
  auto plain = look.template operator()<T>(key, !forms.is_tagged);
  if (plain) return tagged_value<T>{{std::move(*plain)}};
  return forms.is_tagged ? tagged_entry_by<T, Store>(look, key) : std::nullopt;
}

template <any_store Store>
auto peeking_in(Store& store) noexcept {
  return
      [&store]<class Stored>(std::string_view key, bool) { return peek_value<Stored>(store, key); };
}

template <class T, sync_store Store>
found_entry<T> entry_in(Store& store, std::string_view key, entry_forms forms, store_lookup how) {
  const store_lookup earlier = how == store_lookup::counted ? store_lookup::hit_only : how;
  const auto look = [&]<class Stored>(std::string_view name, bool is_last) {
    return get_value<Stored>(store, name, is_last ? how : earlier);
  };
  return entry_by<T, Store>(look, key, forms);
}

template <tagging_store Store>
task<void> check_seal(Store& store, const tag_seal& seal, std::atomic<bool>& is_broken) {
  const std::string key = key_of_tag(seal.name);
  const std::optional<tag_token> token = co_await read_value<tag_token>(store, key);
  if (!token || token->number != seal.token) is_broken = true;
}

/// The tokens are read side by side, so that they take one trip together.
template <tagging_store Store>
task<bool> seals_hold(Store& store, const std::vector<tag_seal>& seals) {
  std::atomic<bool> is_broken{false};
  const auto check = [&](const tag_seal& seal) { return check_seal(store, seal, is_broken); };
  co_await for_each_together(seals, check);
  co_return !is_broken;
}

/// Each form's codec reads the plainer ones too, so this asks a server once.
template <class T, async_store Store>
task<found_entry<T>> entry_from(Store& store, std::string_view key, bool may_be_dated) {
  if constexpr (tagging_store<Store>) {
    if constexpr (peekable_store<Store>) {
      found_entry<T> near = entry_by<T, Store>(peeking_in(store), key, {may_be_dated, false});
      if (near) co_return near;
    }
    found_entry<T> entry = co_await read_value<tagged_value<T>>(store, key);
    bool is_good = entry && (may_be_dated || !has_dates(*entry));
    if (entry && entry->seals) is_good = co_await seals_hold(store, *entry->seals);
    if (is_good) co_return entry;
  } else if (may_be_dated) {
    std::optional<dated<T>> entry = co_await read_value<dated<T>>(store, key);
    if (entry) co_return tagged_value<T>{std::move(*entry)};
  } else {
    std::optional<T> plain = co_await read_value<T>(store, key);
    if (plain) co_return tagged_value<T>{{std::move(*plain)}};
  }
  co_return std::nullopt;
}

/// Null if one of the tags has been invalidated since `start`.
template <any_store Store>
task<std::shared_ptr<const std::vector<tag_seal>>> seals_for([[maybe_unused]] Store& store,
                                                             const std::vector<std::string>& tags,
                                                             load_start start,
                                                             [[maybe_unused]] time_span ttl) {
  auto seals = std::make_shared<std::vector<tag_seal>>();
  seals->reserve(tags.size());
  for (const std::string& name : tags) seals->push_back({name});
  bool is_sealed = false;
  if constexpr (sync_store<Store>) {
    const context& ctx = co_await current_context();
    store_state* const state = store_state::of(ctx);
    is_sealed = state != nullptr && tag_book::seal(state->shared_tags(), *seals, start.here);
  } else {
    const tag_count* const since = start.in_store ? &*start.in_store : nullptr;
    is_sealed = co_await store.seal(*seals, since, ttl);
  }
  if (!is_sealed) seals.reset();
  co_return seals;
}

}  // namespace detail
}  // namespace holdfast
