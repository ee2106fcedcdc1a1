// The part of a pipeline that works on keys rather than on one call: bulk loads, and changes to
// what is cached. See docs/caching.md.
#pragma once

#include <holdfast/pipeline/bulk_call.hpp>
#include <holdfast/pipeline/checks.hpp>
#include <holdfast/pipeline/put.hpp>

namespace holdfast::detail {

/// Text that is only pointed to is kept as a string.
template <class Value>
using kept_value_t =
    std::conditional_t<among<Value, const char*, char*, std::string_view>, std::string, Value>;

template <class Chain>
class keyed_calls {
  using default_token = asio::use_awaitable_t<>;
  using store_type = typename Chain::store_type;

 public:
  /// Gives a `result<T>` for each key, in order. `op` takes the distinct keys that are neither
  /// cached nor being loaded, and returns a map: a key that it omits fails with `errc::not_found`.
  /// The policies inside the cache wrap that one call. It blocks, as `run` does.
  template <class Op, call_extra Extra = call_options>
  results_of_t<lent_t<Op>> run_many(key_list keys, Op&& op, const Extra& extra = {}) const {
    using lent = lent_t<Op>;
    using held =
        std::conditional_t<std::same_as<lent, std::remove_reference_t<Op>>, held_bulk<lent>, lent>;
    if constexpr (mistake::report<bulk_mistake<lent>>) {
      return sync_wait(many<held>(std::move(keys), op, extra), stop_in(extra));
    }
    return {};
  }

  /// Completes with `void(std::vector<result<T>>)`, as `async_run` does with one.
  template <class Op, not_a_call_extra Token = default_token>
  auto async_run_many(key_list keys, Op&& op, Token&& token = {}) const {
    return async_run_many(std::move(keys), std::forward<Op>(op), std::stop_token(),
                          std::forward<Token>(token));
  }

  template <class Op, call_extra Extra, class Token = default_token>
  auto async_run_many(key_list keys, Op&& op, Extra&& extra, Token&& token = {}) const {
    constexpr bool is_awaited = is_awaited_for<Token, results_of_t<std::decay_t<Op>>>;
    return initiate<as_result>(
        defer_many<is_awaited, Op, Extra>(std::move(keys), std::forward<Op>(op), extra),
        stop_in(extra), std::forward<Token>(token));
  }

  /// A `task<std::vector<result<T>>>`.
  template <class Op>
  auto as_task_many(key_list keys, Op&& op) const {
    return defer_many<true, Op, void>(std::move(keys), std::forward<Op>(op), std::stop_token());
  }

  template <class Op, is_call_options Options>
  auto as_task_many(key_list keys, Op&& op, Options&& options) const {
    return defer_many<true, Op, Options>(std::move(keys), std::forward<Op>(op), options);
  }

  /// Stores a value as a load would, and detaches the key's runs in flight, which then store
  /// nothing. Gives nothing, or a `result<void>` on an async store.
  template <class Value>
  auto put(std::string_view key, Value value, const value_terms& terms = {}) const {
    return chain_->keys().wait(putting(key, std::move(value), terms));
  }

  /// Removes a value and detaches its runs in flight. Says whether there was a value: as a `bool`,
  /// or a `result<bool>` on an async store.
  auto invalidate(std::string_view key) const { return chain_->keys().invalidate(key); }

  /// The same for every value that has this tag, or will be given it by a load that has begun.
  /// Gives what `put` does.
  auto invalidate_tag(std::string_view name) const { return chain_->keys().invalidate_tag(name); }

  /// The same for every key.
  auto clear() const { return chain_->keys().clear(); }

  /// Completes with `void(result<bool>)`, and the rest with `void(result<void>)`.
  template <class Token = default_token>
  auto async_invalidate(std::string_view key, Token&& token = {}) const {
    return chain_->keys().async_invalidate(key, std::forward<Token>(token));
  }

  template <class Token = default_token>
  auto async_invalidate_tag(std::string_view name, Token&& token = {}) const {
    return initiate<as_result>(chain_->keys().tag_invalidation(name), {},
                               std::forward<Token>(token));
  }

  template <class Token = default_token>
  auto async_clear(Token&& token = {}) const {
    return initiate<as_result>(chain_->keys().clearing(), {}, std::forward<Token>(token));
  }

  /// The same as tasks.
  task<result<bool>> as_task_invalidate(std::string_view key) const {
    return chain_->keys().invalidation(key);
  }

  auto as_task_invalidate_tag(std::string_view name) const {
    return chain_->keys().tag_invalidation(name);
  }

  template <class Value, class Token = default_token>
    requires(!std::same_as<std::remove_cvref_t<Token>, value_terms>)
  auto async_put(std::string_view key, Value&& value, Token&& token = {}) const {
    const value_terms usual;
    return async_put(key, std::forward<Value>(value), usual, std::forward<Token>(token));
  }

  template <class Value, class Terms = value_terms, class Token = default_token>
    requires std::same_as<std::remove_cvref_t<Terms>, value_terms>
  auto async_put(std::string_view key, Value&& value, Terms&& terms, Token&& token = {}) const {
    constexpr bool is_awaited = is_awaited_with<Token, void>;
    static_cast<void>(mistake::report<first_mistake<aggregate_mistake<Value, is_awaited>,
                                                    aggregate_mistake<Terms, is_awaited>>>);
    return initiate<as_result>(putting(key, std::forward<Value>(value), terms), {},
                               std::forward<Token>(token));
  }

 protected:
  explicit keyed_calls(std::shared_ptr<Chain> policies) noexcept : chain_(std::move(policies)) {}

  std::shared_ptr<Chain> chain_;

 private:
  template <class Argument, bool is_awaited>
  using aggregate_mistake =
      mistake::when<is_awaited && risky_aggregate<Argument>, mistake::awaited_temporary<Argument>>;

  template <class Op, class Value = stored_t<typename bulk_value<Op>::type>>
  using bulk_mistake = first_mistake<
      mistake::when<!bulk_operation<Op>, mistake::not_a_bulk_operation<Op>>,
      mistake::when<!std::copy_constructible<Value>, mistake::value_not_copyable<Value>>,
      call_mistake<Chain, with_keys<Op>, true, Value>>;

  template <class Held, class Op, call_extra Extra>
  auto many(key_list keys, Op&& op, [[maybe_unused]] const Extra& extra) const {
    call_options options;
    if constexpr (is_call_options<Extra>) options = extra;
    require_stoppable<with_keys<std::remove_reference_t<Held>>>(options.within != forever);
    using call = bulk_call<Chain, Held>;
    return call::run(std::make_shared<call>(chain_, std::forward<Op>(op)), std::move(keys),
                     std::move(options));
  }

  /// `Op` and `Passed` are the caller's arguments as deduced, for the GCC 12 check.
  template <bool is_awaited, class Op, class Passed, call_extra Extra,
            class Kept = std::decay_t<Op>>
  task<results_of_t<Kept>> defer_many(key_list keys, Op&& op, const Extra& extra) const {
    using found = first_mistake<bulk_mistake<Kept>, passing_mistake<Op, is_awaited>,
                                aggregate_mistake<Passed, is_awaited>>;
    if constexpr (mistake::report<found>) {
      return many<Kept>(std::move(keys), std::forward<Op>(op), extra);
    } else {
      std::terminate();
    }
  }

  template <class Given, class Value = kept_value_t<Given>>
  task<result<void>> putting(std::string_view key, Given given, const value_terms& terms) const {
    using found =
        first_mistake<mistake::when<!takes_puts<Chain, Value>, mistake::missing_cache<Value>>,
                      call_mistake<Chain, task<Value> (*)(), true, Value>>;
    if constexpr (mistake::report<found>) {
      return put_through(chain_, key, Value(std::move(given)), terms);
    } else {
      std::terminate();
    }
  }
};

}  // namespace holdfast::detail
