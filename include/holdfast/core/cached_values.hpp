// How a cache keeps its values in a store, and for how long. A store's failure ends here.
#pragma once

#include <holdfast/core/cache_options.hpp>
#include <holdfast/core/live.hpp>
#include <holdfast/core/load_turn.hpp>
#include <holdfast/core/stored_entry.hpp>
#include <holdfast/core/terms_recorder.hpp>

namespace holdfast {

/// Specialise it for a type of which some values must not be served once they have expired.
template <class T>
struct stale_rule {
  static constexpr bool allows(const T&) noexcept { return true; }
};

template <class Store>
class cached_values {
 public:
  cached_values(const cache_options& given, std::shared_ptr<Store> store)
      : options_(given), may_be_dated_(has_dates(given)), store_(std::move(store)) {
    check(given);
  }

  static void check(const cache_options& given) { detail::check_cache_options(given); }

  /// The values that are stored keep the times that they have.
  void update(const cache_options& given) {
    check(given);
    if (has_dates(given)) may_be_dated_.is_set = true;
    options_.update(given, std::identity());
  }

  cache_options current_options() const { return options_.latest(); }
  const cache_options& options_of(const context& ctx) const noexcept { return options_.of(ctx); }

  Store& store() const noexcept { return *store_; }

  template <class T>
  static bool is_expired(const dated<T>& entry, const environment& env) noexcept {
    return has_come(entry.expires, env);
  }

  template <class T>
  static bool is_due(const dated<T>& entry, const environment& env) noexcept {
    return has_come(std::min(entry.refresh_at, entry.expires), env);
  }

  template <class T>
  bool may_stand_in(const dated<T>& entry, const environment& env) const noexcept {
    return is_within(entry, options_.latest().stale_if_error, env);
  }

  /// By the options that the call began with.
  template <class T>
  bool may_stand_in(const dated<T>& entry, const context& ctx) const noexcept {
    return is_within(entry, options_.of(ctx).stale_if_error, ctx.env());
  }

  /// A value that is in memory, and not due.
  template <class T>
  std::optional<T> peek(std::string_view key, const environment& env) const {
    if (may_be_dated_.is_set.load(std::memory_order_relaxed)) {
      std::optional<dated<T>> entry = peek_value<dated<T>>(*store_, key);
      if (entry && is_due(*entry, env)) return std::nullopt;
      if (entry) return std::optional<T>(std::in_place, std::move(entry->value));
    }
    std::optional<T> plain = peek_value<T>(*store_, key);
    if constexpr (keeps_tags) {
      if (!plain) [[unlikely]] {
        peek_tagged(key, env, plain);
      }
    }
    return plain;
  }

  /// A value that the store cannot vouch for, and that has not expired.
  template <class T>
    requires store_with_last_known<Store>
  std::optional<dated<T>> last_known(context& ctx) const {
    const auto look = [this]<class Stored>(std::string_view key, bool) {
      return store_->template last_known<Stored>(key);
    };
    try {
      auto entry = detail::entry_by<T, Store>(look, ctx.key(), {true, keeps_tags});
      if (entry && !is_expired(*entry, ctx.env())) return std::move(*entry);
    } catch (...) {
      report_store_failure(ctx);
    }
    return std::nullopt;
  }

  /// The value, with its dates and tags.
  template <class T>
  task<std::optional<tagged_value<T>>> find(
      context& ctx, [[maybe_unused]] store_lookup how = store_lookup::counted) const {
    try {
      if constexpr (sync_store<Store>) {
        const store_state* const state = store_state::of(ctx);
        const bool may_be_tagged = state != nullptr && state->tags.has_sealed();
        co_return detail::entry_in<T>(*store_, ctx.key(), {may_be_dated_.is_set, may_be_tagged},
                                      how);
      } else {
        co_return co_await detail::entry_from<T>(*store_, ctx.key(), may_be_dated_.is_set);
      }
    } catch (...) {
      report_store_failure(ctx);
    }
    co_return std::nullopt;
  }

  /// The same without the tags.
  template <class T>
  task<std::optional<dated<T>>> read(context& ctx) const {
    co_return co_await find<T>(ctx);
  }

  template <class T>
  task<void> write(context& ctx, load_turn<Store>& turn, const T& value) const {
    static const value_terms usual;
    return write(ctx, turn, value, usual, {});
  }

  /// Call it with the key's turn, before the load.
  load_start start_load(const context& ctx) const {
    load_start start;
    if (const store_state* const state = store_state::of(ctx)) start.here = state->tags.position();
    if constexpr (tagging_store<Store>) start.in_store = store_->tag_position();
    return start;
  }

  /// For a load that began at `start`. Both `value` and `terms` must outlive the task.
  template <class T>
  task<void> write(context& ctx, load_turn<Store>& turn, const T& value, const value_terms& terms,
                   load_start start) const {
    try {
      co_await write_to(turn, ctx, value, terms, start);
    } catch (...) {
      report_store_failure(ctx);
    }
    if (ctx.stop_requested()) ctx.keep_late_value();  // The store was late, not the operation.
  }

  /// For a load that has shown the stored value to be outdated.
  task<void> drop(context& ctx) const {
    try {
      co_await erase_value(*store_, ctx.key());
    } catch (...) {
      report_store_failure(ctx);
    }
  }

  /// The same as `write` with no load, and so no turn. If that fails, the old value is outdated all
  /// the same: it is erased, and what the store threw is thrown.
  template <class T>
  task<void> put(context& ctx, const T& value, const value_terms& terms) const {
    detail::free_turn<Store> turn(*store_, ctx);
    std::exception_ptr thrown;
    try {
      co_return co_await write_to(turn, ctx, value, terms, {});
    } catch (...) {
      thrown = std::current_exception();
    }
    co_await erase_value(*store_, ctx.key());
    std::rethrow_exception(thrown);
  }

 private:
  static constexpr bool keeps_tags = sync_store<Store> || tagging_store<Store>;

  template <class T>
  static bool is_within(const dated<T>& entry, time_span grace, const environment& env) noexcept {
    return !has_come(entry.expires, env) ||
           (!has_come(later(entry.expires, grace), env) && stale_rule<T>::allows(entry.value));
  }

  template <class T>
  [[gnu::noinline]] void peek_tagged(std::string_view key, const environment& env,
                                     std::optional<T>& value) const {
    auto entry = detail::tagged_entry_by<T, Store>(detail::peeking_in(*store_), key);
    if (entry && !is_due(*entry, env)) value.emplace(std::move(entry->value));
  }

  template <class Turn, class T>
  task<void> write_to(Turn& turn, context& ctx, const T& value, const value_terms& terms,
                      load_start start) const {
    const cache_options& given = options_.of(ctx);
    const time_span whole_ttl = std::min(terms.ttl.value_or(given.ttl), terms.max_ttl);
    if (whole_ttl.count() <= 0 && !terms.stays_as_previous) {
      co_await erase_value(*store_, ctx.key());
      co_return;
    }

    const double cut = given.ttl_jitter != 0 ? given.ttl_jitter * ctx.random().fraction() : 0;
    const time_span ttl = whole_ttl.count() > 0 ? shortened(whole_ttl, cut) : time_span();
    const bool is_tagged = keeps_tags && !terms.tags.empty();
    const bool is_dated = has_dates(given) || terms.stays_as_previous;
    if (!is_dated && !is_tagged) co_return co_await turn.write(value, ttl);

    tagged_value<T> entry{{value}};
    if (is_dated) {
      if (terms.stays_as_previous) may_be_dated_.is_set = true;
      const time_point loaded = now(ctx.env());
      entry.refresh_at = later(loaded, shortened(given.refresh_after, cut));
      entry.expires = later(loaded, ttl);
    }
    const time_span beyond =
        std::max(given.stale_if_error, terms.stays_as_previous ? given.ttl : time_span());
    const time_span kept_for = later(time_point(ttl), beyond).time_since_epoch();
    if (!is_tagged) co_return co_await turn.write(static_cast<const dated<T>&>(entry), kept_for);
    if constexpr (keeps_tags) {
      entry.seals = co_await detail::seals_for(*store_, terms.tags, start, kept_for);
      if (entry.seals) co_await turn.write(entry, kept_for);
    }
  }

  struct flag {
    explicit flag(bool value) noexcept : is_set(value) {}
    flag(const flag& other) noexcept : is_set(other.is_set.load()) {}
    flag& operator=(flag other) noexcept {
      is_set = is_set || other.is_set;
      return *this;
    }

    std::atomic<bool> is_set;
  };

  static bool has_dates(const cache_options& given) noexcept {
    return given.stale_if_error.count() != 0 || given.refresh_after != forever;
  }

  // Other machines may read an async store's dates, and they share no steady clock.
  static time_point now(const environment& env) noexcept {
    return async_store<Store> ? time_point(env.since_1970()) : env.now();
  }

  static bool has_come(time_point time, const environment& env) noexcept {
    return async_store<Store> ? time != time_point::max() && now(env) >= time : env.passed(time);
  }

  static time_span shortened(time_span span, double part) noexcept {
    if (span == forever) return span;
    return std::max<time_span>(span - time_span(span * part), std::chrono::nanoseconds(1));
  }

  live<cache_options> options_;
  mutable flag may_be_dated_;  // It stays set, for the values that were stored so.
  std::shared_ptr<Store> store_;
};

}  // namespace holdfast
