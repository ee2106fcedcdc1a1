// What a cache can answer a call with, other than what it loads.
#pragma once

#include <holdfast/core/cached_values.hpp>

namespace holdfast::detail {

/// Each function moves the value out of an entry that it serves.
template <class Store, class T>
struct cache_answers {
  using entry = tagged_value<stored_t<T>>;

  std::optional<result<T>> at_first_look(std::optional<entry>& found) const {
    if constexpr (store_with_last_known<Store>) {
      auto kept = found ? std::nullopt : values.template last_known<stored_t<T>>(ctx);
      if (kept) return from(source::stale, std::move(kept->value));
    }
    if (found && needs_no_load(*found)) return served(*found);
    if (const auto kept = kept_failure(found)) return from(source::cache, kept->error);
    return std::nullopt;
  }

  bool needs_no_load(const entry& found) const {
    if (!values.is_due(found, ctx.env())) return true;
    return values.options_of(ctx).refresh_retry_after.count() != 0 &&
           values.may_stand_in(found, ctx) && state().setbacks.is_paused(ctx, found.expires);
  }

  /// Null where `found` could be served in its place.
  std::shared_ptr<const cache_setbacks::kept_failure> kept_failure(
      const std::optional<entry>& found) const {
    if (!values.options_of(ctx).failure_ttl || (found && values.may_stand_in(*found, ctx)))
      return {};
    auto kept = state().setbacks.failure_of(ctx);
    const bool holds = kept && kept->value_type == typeid(T) &&
                       !state().tags.has_changed(kept->tags, kept->tags_as_of);
    return holds ? kept : nullptr;
  }

  /// It looks again, as `old` may have been invalidated: unless that would wait past a deadline.
  task<std::optional<result<T>>> instead_of_failure(entry& old) const {
    if (is_cancelled()) co_return std::nullopt;
    entry* standing = &old;
    std::optional<entry> newest;
    if (!ctx.stop_requested() || sync_store<Store>) {
      auto found = co_await values.template find<stored_t<T>>(ctx, store_lookup::uncounted);
      if (!found) co_return std::nullopt;
      standing = &newest.emplace(std::move(*found));
    }
    if (!values.may_stand_in(*standing, ctx)) co_return std::nullopt;
    if (ctx.stop_requested()) ctx.keep_late_value();
    co_return served(*standing);
  }

  result<T> served(entry& found) const {
    const bool is_stale = values.is_expired(found, ctx.env());
    return from(is_stale ? source::stale : source::cache, std::move(found.value));
  }

  template <class Held>
  static result<T> from(source origin, Held&& held) {
    result<T> answer(std::forward<Held>(held));
    answer.set_source(origin);
    return answer;
  }

  bool is_cancelled() const {
    return ctx.stop_requested() && ctx.stop_failure().code() == errc::cancelled;
  }

  store_state& state() const noexcept { return *store_state::of(ctx); }

  const cached_values<Store>& values;
  context& ctx;
};

}  // namespace holdfast::detail
