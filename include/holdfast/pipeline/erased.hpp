// What stands behind an any_pipeline.
#pragma once

#include <holdfast/any_pipeline.hpp>
#include <holdfast/pipeline/call.hpp>
#include <holdfast/pipeline/checks.hpp>
#include <holdfast/pipeline/management.hpp>
#include <holdfast/pipeline/put.hpp>

#include <boost/mp11/algorithm.hpp>

namespace holdfast::detail {

template <class T, class Chain>
class erased_chain final : public erased_pipeline<T> {
 public:
  explicit erased_chain(std::shared_ptr<Chain> policies) noexcept
      : erased_pipeline<T>(Chain::has_key, Chain::has_deadline), chain_(std::move(policies)) {}

  result<T> run(std::string_view key, operation_ref<T> op,
                const std::stop_token& stop) const override {
    return block(key, op, stop);
  }

  result<T> run(std::string_view key, operation_ref<T> op,
                const call_options& options) const override {
    return block(key, op, options);
  }

  task<result<T>> call(std::string_view key, operation_ref<T> op) const override {
    return detail::call<T>(chain_, key, op);
  }

  task<result<T>> call(std::string_view key, operation_ref<T> op,
                       const call_options& options) const override {
    return detail::call<T>(chain_, key, op, &options);
  }

  void read_gauges(const gauge_reader& read) const override { detail::read_gauges(*chain_, read); }

  result<bool> invalidate(std::string_view key) const override {
    return sync_wait(chain_->keys().invalidation(key));
  }

  result<void> invalidate_tag([[maybe_unused]] std::string_view name) const override {
    using store = typename Chain::store_type;
    if constexpr (sync_store<store> || tagging_store<store>) {
      return sync_wait(chain_->keys().tag_invalidation(name));
    }
    refuse("the pipeline of invalidate_tag", "one with a cache whose store keeps tags", "not");
  }

  result<void> put([[maybe_unused]] std::string_view key, [[maybe_unused]] stored_t<T>&& value,
                   [[maybe_unused]] const value_terms& terms) const override {
    if constexpr (takes_puts<Chain, stored_t<T>>) {
      return sync_wait(put_through(chain_, key, std::move(value), terms));
    }
    refuse("the pipeline of put", "one with a cache", "not");
  }

 private:
  template <call_extra Extra>
  result<T> block(std::string_view key, operation_ref<T> op, const Extra& extra) const {
    if (std::optional<result<T>> known = without_blocking<T>(*chain_, key, extra)) {
      return std::move(*known);
    }
    return block_on_call(*chain_, key, op, extra);
  }

  const std::shared_ptr<Chain> chain_;
};

template <class T>
struct async_calls<task<T>> {
  static constexpr bool is_there = true;

  template <class Token = asio::use_awaitable_t<>>
  static auto start(task<T> work, std::stop_token stop, Token&& token = {}) {
    return initiate<as_result>(std::move(work), std::move(stop), std::forward<Token>(token));
  }

  template <not_a_call_extra Token = asio::use_awaitable_t<>>
  static auto start(task<T> work, Token&& token = {}) {
    return start(std::move(work), std::stop_token(), std::forward<Token>(token));
  }

  /// A `refusal`, started with the completion token that `args` may end in.
  template <class... Args>
  static auto refuse(Args&&... args) {
    using last = boost::mp11::mp_back<boost::mp11::mp_list<std::decay_t<Args>...>>;
    constexpr std::size_t token = sizeof...(Args) - is_token_for<last, T>;
    return start(refusal<Args...>(), std::get<token>(std::forward_as_tuple(
                                         std::forward<Args>(args)..., asio::use_awaitable)));
  }

  template <class... Rest>
  static constexpr bool is_awaited =
      is_for_co_await<decltype(start(std::declval<task<T>>(), std::declval<Rest>()...))>;
};

}  // namespace holdfast::detail
