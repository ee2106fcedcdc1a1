// One call through a chain, blocking or lazy.
#pragma once

#include <holdfast/pipeline/chain.hpp>

namespace holdfast::detail {

template <class T, class Chain>
std::optional<result<T>> shortcut(Chain& policies, std::string_view key,
                                  const environment& env) noexcept {
  try {
    return typename Chain::template next_shortcut<T>{policies, env}.shortcut(key);
  } catch (...) {
    return std::nullopt;  // The full call meets the same fault, where a policy can handle it.
  }
}

/// A blocking call lends its chain, key and operation to this frame; a lazy one gives them.
template <class T, class ChainPointer, class Key, class Op>
task<result<T>> call(ChainPointer policies, Key key, Op op) {
  using chain_type = std::remove_reference_t<decltype(*policies)>;
  context& outer = co_await current_context();
  call_state state{key, policies->group(), inner::call(outer).batch};
  context ctx = inner::for_call(outer, policies->keys().env(), state);
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  if constexpr (!std::is_pointer_v<ChainPointer>) {
    std::optional<result<T>> known = shortcut<T>(*policies, key, ctx.env());
    if (known && in_place_budget::is_turn_due(ctx)) co_await in_place_budget::give_turn(ctx);
    if (known) co_return std::move(*known);
  }
  const typename chain_type::template route<T> path(*policies, operation_ref<T>(op));
  result<T> outcome = co_await path.start(ctx);
  outcome.set_attempts(ctx.attempt() - 1);
  co_return outcome;
}

template <class T, class Chain>
[[gnu::noinline]] result<T> block_on_call(Chain& policies, std::string_view key,
                                          operation_ref<T> op, const std::stop_token& stop) {
  return sync_wait(as_step(call<T>(&policies, key, op)), stop);
}

template <class Op>
using result_of_t = result<value_of_t<lent_t<Op>>>;

/// A blocking call's result, if that is known at once.
template <class T, class Chain>
HOLDFAST_HOT inline std::optional<result<T>> without_blocking(Chain& policies, std::string_view key,
                                                              const std::stop_token& stop) {
  if (stop.stop_requested()) return result<T>(failure(errc::cancelled));
  return shortcut<T>(policies, key, policies.keys().env());
}

template <class Chain, class Op>
result_of_t<Op> blocking_call(Chain& policies, std::string_view key, Op& op,
                              const std::stop_token& stop) {
  using T = value_of_t<lent_t<Op>>;
  std::optional<result<T>> known = without_blocking<T>(policies, key, stop);
  if (known) return std::move(*known);
  std::conditional_t<std::same_as<lent_t<Op>, Op>, Op&, lent_t<Op>> callee = op;
  return block_on_call(policies, key, operation_ref<T>(callee), stop);
}

template <class Chain, class Op>
task<result<value_of_t<Op>>> lazy_call(std::shared_ptr<Chain> policies, std::string_view key,
                                       Op op) {
  return as_step(call<value_of_t<Op>>(std::move(policies), std::string(key), std::move(op)));
}

}  // namespace holdfast::detail
