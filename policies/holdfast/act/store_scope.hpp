// Calls whose policies are chosen at run time, on a store of the caller's.
#pragma once

#include <holdfast/act/optional_policy.hpp>
#include <holdfast/cache.hpp>
#include <holdfast/dedupe.hpp>
#include <holdfast/lru_store.hpp>
#include <holdfast/pipeline.hpp>
#include <holdfast/retry.hpp>
#include <holdfast/timeout.hpp>
#include <holdfast/total_timeout.hpp>

namespace holdfast {

/// A policy runs if its options are given.
struct act_options {
  std::optional<total_timeout_options> total_timeout{};
  std::optional<cache_options> cache{};
  std::optional<dedupe_options> dedupe{};
  std::optional<retry_options> retry{};
  std::optional<timeout_options> timeout{};
  any_backoff backoff = exp_backoff{};
  any_jitter jitter = full_jitter{};
  std::stop_token stop{};
  time_span within = forever;  ///< These two as in `call_options`.
  call_values values{};
};

namespace detail {

inline call_options call_options_in(const act_options& given) {
  return {given.within, given.stop, given.values};
}

}  // namespace detail

/// `act`, `async_act` and `invalidate` on one store. A cheap handle: all of those on the same
/// store share their runs.
template <any_store Store>
class store_scope {
 public:
  explicit store_scope(std::shared_ptr<Store> store, environment env = {})
      : keys_(std::move(store), std::move(env), true) {}

  /// As `pipeline::run`. What a pipeline refuses at compile time throws `std::invalid_argument`.
  template <class Op>
  detail::result_of_t<Op> act(std::string_view key, Op&& op,
                              const act_options& options = {}) const {
    if constexpr (mistake::report<detail::operation_mistake<detail::lent_t<Op>>>) {
      check<detail::lent_t<Op>>(key, options);
      return detail::blocking_call(*build(options), key, op, detail::call_options_in(options));
    } else {
      return {};
    }
  }

  /// As `pipeline::async_run`.
  template <class Op>
  auto async_act(std::string_view key, Op&& op) const {
    const act_options none;
    return async_act(key, std::forward<Op>(op), none);
  }

  template <class Op, class Options = act_options, class Token = asio::use_awaitable_t<>>
    requires std::same_as<std::remove_cvref_t<Options>, act_options>
  auto async_act(std::string_view key, Op&& op, Options&& options, Token&& token = {}) const {
    constexpr bool is_awaited =
        detail::is_awaited_with<Token, detail::value_of_t<std::decay_t<Op>>>;
    using found = detail::first_mistake<detail::operation_mistake<std::decay_t<Op>>,
                                        detail::passing_mistake<Op, is_awaited>,
                                        detail::passing_mistake<Options, is_awaited>>;
    return detail::initiate<detail::as_result>(
        defer<mistake::report<found>>(key, std::forward<Op>(op), options), options.stop,
        std::forward<Token>(token));
  }

  auto invalidate(std::string_view key) const { return keys_.invalidate(key); }
  auto invalidate_tag(std::string_view name) const { return keys_.invalidate_tag(name); }
  auto clear() const { return keys_.clear(); }

  template <class Token = asio::use_awaitable_t<>>
  auto async_invalidate(std::string_view key, Token&& token = {}) const {
    return keys_.async_invalidate(key, std::forward<Token>(token));
  }

  std::shared_ptr<Store> store() const noexcept { return keys_.store(); }

 private:
  using chosen_retry = retry<any_backoff, any_jitter>;
  using chain =
      detail::chain<Store, detail::optional_policy<total_timeout>,
                    detail::optional_policy<cache<Store>>, detail::optional_policy<dedupe>,
                    detail::optional_policy<chosen_retry>, detail::optional_policy<timeout>>;

  template <class Op>
  static void check(std::string_view key, const act_options& options) {
    using T = detail::value_of_t<Op>;
    const auto refuse_if = [](bool is_wrong, const char* message) {
      if (is_wrong) throw std::invalid_argument(std::string("holdfast: ") + message);
    };
    require_key(key);
    refuse_if(options.dedupe && async_store<Store>,
              "act_options.dedupe cannot be used with an async store: remove it (cache alone "
              "already shares runs)");
    refuse_if((options.cache || options.dedupe) && !std::copy_constructible<stored_t<T>>,
              "act_options.cache and dedupe need a copyable value: return a "
              "std::shared_ptr<const T>");
    refuse_if(options.cache && !detail::can_serve<cache<Store>, T>,
              "act_options.cache on an async store needs a holdfast::codec for the value type");
    refuse_if((options.timeout || options.total_timeout || options.within != forever) &&
                  detail::is_unstoppable<Op>,
              "act_options has a deadline, but the operation has captures and cannot be stopped: "
              "take a std::stop_token and obey it, or use owned(fn, args...)");
    refuse_if(!options.backoff, "act_options.backoff must be a backoff, but is empty");
    refuse_if(!options.jitter, "act_options.jitter must be a jitter, but is empty");
  }

  std::shared_ptr<chain> build(const act_options& options) const {
    return std::make_shared<chain>(
        keys_, std::shared_ptr<const void>(std::shared_ptr<void>(), keys_.runs()),
        detail::choose<total_timeout>(options.total_timeout),
        detail::choose<cache<Store>>(options.cache, keys_.store()),
        detail::choose<dedupe>(options.dedupe),
        detail::choose<chosen_retry>(options.retry, options.backoff, options.jitter),
        detail::choose<timeout>(options.timeout));
  }

  template <bool is_valid, class Op>
  task<result<detail::value_of_t<std::decay_t<Op>>>> defer(std::string_view key, Op&& op,
                                                           const act_options& options) const {
    if constexpr (is_valid) {
      check<std::decay_t<Op>>(key, options);
      return detail::lazy_call(build(options), key, std::decay_t<Op>(std::forward<Op>(op)),
                               detail::call_options_in(options));
    } else {
      std::terminate();
    }
  }

  detail::keyspace<Store> keys_;
};

template <class Store>
auto with_store(std::shared_ptr<Store> store, environment env = {}) {
  if constexpr (mistake::report<mistake::when<!any_store<Store>, mistake::not_a_store<Store>>>) {
    return store_scope<Store>(std::move(store), std::move(env));
  } else {
    return store_scope<LruStore>(nullptr);
  }
}

}  // namespace holdfast
