// Keeps successes for a time. A hit runs nothing inside, concurrent misses share one run, and a
// store's failure never fails the call.
#pragma once

#include <holdfast/kit/cached_values.hpp>
#include <holdfast/kit/shared_run.hpp>

namespace holdfast {

template <class Store>
class cache {
 public:
  using options = cache_options;
  using store_type = Store;
  using role = roles::cache;
  static constexpr bool shares_runs = true;

  cache(const options& given, std::shared_ptr<Store> store) : values_(given, std::move(store)) {}

  void update(const options& given) { values_.update(given); }
  options current_options() const { return values_.current_options(); }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    using T = value_t<Next>;
    auto old = co_await values_.template read<stored_t<T>>(ctx);
    if constexpr (store_with_last_known<Store>) {
      auto kept = old ? std::nullopt : values_.template last_known<stored_t<T>>(ctx);
      if (kept) ctx.emit(hit_event{});
      if (kept) co_return served<T>(*kept, source::stale);
    }
    const bool is_current = old && !values_.is_expired(*old, ctx.env());
    is_current ? ctx.emit(hit_event{}) : ctx.emit(miss_event{});
    if (is_current && !values_.is_due(*old, ctx.env())) co_return served<T>(*old);

    std::optional<result<T>> loaded = co_await load(ctx, next, !is_current);
    if (!loaded) co_return served<T>(*old);
    const bool has_failed = !*loaded || loaded->source() == source::fallback;
    if (!has_failed || !old) co_return std::move(*loaded);

    auto stand_in = co_await instead_of_failure<T>(ctx, *old);
    co_return std::move(stand_in ? *stand_in : *loaded);
  }

  template <class Next>
    requires in_memory_store<Store> || peekable_store<Store>
  shortcut_result<Next> shortcut(std::string_view key, Next next) const {
    shortcut_result<Next> hit;
    auto value = values_.template peek<stored_t<value_t<Next>>>(key, next.env());
    if (value) hit.emplace(std::move(*value)).set_source(source::cache);
    return hit;
  }

 private:
  template <class T>
  static result<T> served(dated<stored_t<T>>& entry, source origin = source::cache) {
    result<T> hit(std::move(entry.value));
    hit.set_source(origin);
    return hit;
  }

  /// Nothing if another caller, here or in another process, is loading and this one need not wait.
  template <class Next, class T = value_t<Next>>
  task<std::optional<result<T>>> load(context& ctx, Next next, bool must_wait) const {
    shared_run<T, roles::cache> run(ctx);
    if (must_wait) {
      auto joined = co_await run.join();
      if (joined) co_return joined;
    } else if (!run.try_lead()) {
      co_return std::nullopt;
    }

    std::optional<load_turn<Store>> turn(std::in_place, values_.store(), ctx);
    for (bool is_my_turn = false; !is_my_turn;) {
      is_my_turn = co_await turn->try_take();
      if (!is_my_turn && !must_wait) co_return std::nullopt;
      // Another run may have stored the value since the last look.
      auto since = co_await values_.template read<stored_t<T>>(ctx);
      if (since && !values_.is_due(*since, ctx.env())) co_return run.finish(served<T>(*since));
    }
    if (run.is_detached()) turn.reset();  // Nobody should wait for a value that is not stored.

    result<T> outcome = co_await run.lead(next);
    if (outcome && outcome.source() == source::fresh && run.begin_write(sync_store<Store>)) {
      co_await values_.write(ctx, *turn, *outcome);
    }
    co_return run.finish(std::move(outcome));
  }

  // It looks again, as `old` may have been invalidated: unless that would wait past a deadline.
  template <class T>
  task<std::optional<result<T>>> instead_of_failure(context& ctx, dated<stored_t<T>>& old) const {
    const bool is_late = ctx.stop_requested();
    if (is_late && ctx.stop_failure().code() == errc::cancelled) co_return std::nullopt;
    dated<stored_t<T>>* entry = &old;
    std::optional<dated<stored_t<T>>> newest;
    if (!is_late || sync_store<Store>) {
      auto found = co_await values_.template read<stored_t<T>>(ctx);
      if (!found) co_return std::nullopt;
      entry = &newest.emplace(std::move(*found));
    }
    if (!values_.may_stand_in(*entry, ctx)) co_return std::nullopt;
    if (ctx.stop_requested()) ctx.keep_late_value();
    co_return served<T>(*entry,
                        values_.is_expired(*entry, ctx.env()) ? source::stale : source::cache);
  }

  cached_values<Store> values_;
};

}  // namespace holdfast
