// Keeps successes for a time. A hit runs nothing inside, concurrent misses share one run, and a
// store's failure never fails the call. See docs/caching.md.
#pragma once

#include <holdfast/cache/load.hpp>
#include <holdfast/make_key.hpp>

namespace holdfast {

template <class Store>
class cache {
 public:
  using options = cache_options;
  using store_type = Store;
  using role = roles::cache;
  static constexpr bool shares_runs = true;
  static constexpr bool leaves_work_behind = true;

  cache(const options& given, std::shared_ptr<Store> store) : values_(given, std::move(store)) {}

  void update(const options& given) { values_.update(given); }
  options current_options() const { return values_.current_options(); }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    using T = value_t<Next>;
    if (ctx.get_own<unshared>()) co_return co_await next(ctx);
    const detail::cache_answers<Store, T> answers{values_, ctx};
    const bool is_forced = ctx.get_own<force_refresh>() != nullptr;
    auto old = co_await values_.template find<stored_t<T>>(ctx);
    if (is_forced) old.reset();
    std::optional<result<T>> known = is_forced ? std::nullopt : answers.at_first_look(old);
    const bool is_current = old && !values_.is_expired(*old, ctx.env());
    known || is_current ? ctx.emit(hit_event{}) : ctx.emit(miss_event{});
    if (known) co_return std::move(*known);
    if (is_current && refreshes_in_background(ctx, next)) co_return answers.served(*old);

    const auto reason = is_current ? detail::load_for::refresh : detail::load_for::miss;
    std::optional<result<T>> loaded = co_await detail::cache_load(values_, ctx, next, reason);
    if (!loaded) co_return answers.served(*old);
    const bool has_failed = *loaded ? loaded->source() == source::fallback
                                    : failure_kind_of(loaded->error()) != failure_kind::answer;
    if (!has_failed || !old) co_return std::move(*loaded);

    std::optional<result<T>> stand_in = co_await answers.instead_of_failure(*old);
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

  /// For the pipeline's `put`, which fences the loads around it.
  template <class T>
  task<void> put(context& ctx, const T& value, const value_terms& terms) const {
    return values_.put(ctx, value, terms);
  }

 private:
  /// Starts that refresh, unless it is under way. False if the operation is borrowed.
  template <class Next>
  bool refreshes_in_background([[maybe_unused]] context& ctx, [[maybe_unused]] Next next) const {
    if constexpr (requires { &Next::leave_behind; }) {
      if (!values_.options_of(ctx).refresh_in_background) return false;
      const std::shared_ptr<void> claim = store_state::of(ctx)->setbacks.claim_refresh(ctx);
      return !claim || next.leave_behind(ctx, [this, claim](context& behind, Next kept) {
        return refresh(behind, kept);
      });
    }
    return false;
  }

  template <class Next>
  task<void> refresh(context& ctx, Next next) const {
    const auto loaded = co_await detail::cache_load(values_, ctx, next, detail::load_for::nobody);
    if (loaded && !*loaded) ctx.emit(refresh_failure_event{loaded->error()});
  }

  cached_values<Store> values_;
};

}  // namespace holdfast
