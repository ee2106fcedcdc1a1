// How a cache keeps its values in a store, and for how long. A store's failure ends here.
#pragma once

#include <holdfast/base/dated.hpp>
#include <holdfast/kit/live.hpp>
#include <holdfast/kit/load_turn.hpp>

#include <boost/describe/class.hpp>

namespace holdfast {

struct cache_options {
  time_span ttl{};
  time_span stale_if_error{};         ///< How long past its TTL a value stands in for a failure.
  time_span refresh_after = forever;  ///< Past this age one caller reloads, and the others hit.
  double ttl_jitter = 0;  ///< Shortens `ttl` and `refresh_after` at random, by up to this part.
};
BOOST_DESCRIBE_STRUCT(cache_options, (), (ttl, stale_if_error, refresh_after, ttl_jitter))

template <class Store>
class cached_values {
 public:
  cached_values(const cache_options& given, std::shared_ptr<Store> store)
      : options_(given), may_be_dated_(has_dates(given)), store_(std::move(store)) {
    check(given);
  }

  static void check(const cache_options& given) {
    require_positive("cache_options.ttl", given.ttl);
    require_not_negative("cache_options.stale_if_error", given.stale_if_error);
    require_positive("cache_options.refresh_after", given.refresh_after);
    if (given.refresh_after != forever && given.refresh_after >= given.ttl) {
      detail::refuse("cache_options.refresh_after", "less than ttl",
                     detail::to_text(given.refresh_after));
    }
    require_between("cache_options.ttl_jitter", given.ttl_jitter, 0, 1);
  }

  /// The values that are stored keep the times that they have.
  void update(const cache_options& given) {
    check(given);
    if (has_dates(given)) may_be_dated_.is_set = true;
    options_.set(given);
  }

  cache_options current_options() const { return options_.latest(); }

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
    return !has_come(later(entry.expires, options_.latest().stale_if_error), env);
  }

  /// By the options that the call began with.
  template <class T>
  bool may_stand_in(const dated<T>& entry, const context& ctx) const noexcept {
    return !has_come(later(entry.expires, options_.of(ctx).stale_if_error), ctx.env());
  }

  /// A value that is in memory, and not due.
  template <class T>
  std::optional<T> peek(std::string_view key, const environment& env) const {
    if (may_be_dated_.is_set.load(std::memory_order_relaxed)) {
      std::optional<dated<T>> entry = peek_value<dated<T>>(*store_, key);
      if (entry && is_due(*entry, env)) return std::nullopt;
      if (entry) return std::optional<T>(std::in_place, std::move(entry->value));
    }
    return peek_value<T>(*store_, key);
  }

  /// A value that the store cannot vouch for, and that has not expired.
  template <class T>
    requires store_with_last_known<Store>
  std::optional<dated<T>> last_known(context& ctx) const {
    try {
      if (auto plain = store_->template last_known<T>(ctx.key()))
        return dated<T>{std::move(*plain)};
      auto entry = store_->template last_known<dated<T>>(ctx.key());
      if (entry && !is_expired(*entry, ctx.env())) return entry;
    } catch (...) {
      report_store_failure(ctx);
    }
    return std::nullopt;
  }

  template <class T>
  task<std::optional<dated<T>>> read(context& ctx) const {
    try {
      if (may_be_dated_.is_set) {
        auto entry = co_await read_value<dated<T>>(*store_, ctx.key());
        if (entry || async_store<Store>) co_return entry;  // Its codec reads plain values too.
      }
      auto plain = co_await read_value<T>(*store_, ctx.key());
      if (plain) co_return dated<T>{std::move(*plain)};
    } catch (...) {
      report_store_failure(ctx);
    }
    co_return std::nullopt;
  }

  template <class T>
  task<void> write(context& ctx, load_turn<Store>& turn, const T& value) const {
    const cache_options& given = options_.of(ctx);
    const double cut = given.ttl_jitter != 0 ? given.ttl_jitter * ctx.random().fraction() : 0;
    const time_span ttl = shortened(given.ttl, cut);
    try {
      if (has_dates(given)) {
        const time_point start = now(ctx.env());
        const dated<T> entry{value, later(start, shortened(given.refresh_after, cut)),
                             later(start, ttl)};
        const time_span kept_for = later(time_point(ttl), given.stale_if_error).time_since_epoch();
        co_await turn.write(entry, kept_for);
      } else {
        co_await turn.write(value, ttl);
      }
    } catch (...) {
      report_store_failure(ctx);
    }
    if (ctx.stop_requested()) ctx.keep_late_value();  // The store was late, not the operation.
  }

 private:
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
  flag may_be_dated_;  // It stays set, for the values that were stored so.
  std::shared_ptr<Store> store_;
};

}  // namespace holdfast
