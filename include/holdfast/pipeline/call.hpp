// One call through a chain, blocking or lazy.
#pragma once

#include <holdfast/pipeline/route.hpp>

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

inline bool allows_hit(const call_values* own) noexcept {
  return own == nullptr ||
         (own->get<unshared>() == nullptr && own->get<force_refresh>() == nullptr);
}

inline constexpr std::size_t whole_chain = std::numeric_limits<std::size_t>::max();

/// A blocking call lends its chain, key, operation and options to this frame; a lazy one gives
/// them. A call for one key of many goes only as far as `End`.
template <class T, std::size_t End = whole_chain, class ChainPointer, class Key, class Op,
          class Options = no_options>
task<result<T>> call(ChainPointer policies, Key key, Op op, Options options = {}) {
  using chain_type = std::remove_reference_t<decltype(*policies)>;
  context& outer = co_await current_context();
  call_state state{key, policies->group(), inner::call(outer).batch};
  context whole = inner::for_call(outer, policies->keys().env(), state);
  scope_for<Options> scope(whole, options);
  context& ctx = scope.inside();
  if (whole.stop_requested()) co_return ctx.stop_failure();
  if constexpr (!std::same_as<Options, no_options>) state.own_values = &scope.values();
  if constexpr (!std::is_pointer_v<ChainPointer>) {
    // A call that comes with no time left goes to the policies, so that observers see it fail.
    const bool is_late = !std::same_as<Options, no_options> && ctx.stop_requested();
    std::optional<result<T>> known = is_late || !allows_hit(state.own_values)
                                         ? std::nullopt
                                         : shortcut<T>(*policies, key, ctx.env());
    if (known && in_place_budget::is_turn_due(ctx)) co_await in_place_budget::give_turn(ctx);
    if (known) co_return std::move(*known);
  }
  const generation::member counted;
  state.generation = counted.number();
  const route<chain_type, T, 0, std::min(End, chain_type::size)> path(*policies,
                                                                      operation_ref<T>(op));
  result<T> outcome = co_await path.start(ctx);
  if constexpr (!std::same_as<Options, no_options>) {
    if (outcome) ctx.discard_if_late(outcome);
  }
  outcome.set_attempts(ctx.attempt() - 1);
  co_return outcome;
}

/// What stands after a call's operation: a stop token, or options.
template <class T>
concept call_extra = among<std::remove_cvref_t<T>, std::stop_token, call_options>;

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): a copy would slow down a hit.
inline const std::stop_token& stop_in(const std::stop_token& stop) noexcept { return stop; }
inline const std::stop_token& stop_in(const call_options& given) noexcept { return given.stop; }
inline no_options options_in(const std::stop_token&) noexcept { return {}; }
inline const call_options* options_in(const call_options& given) noexcept { return &given; }

template <class T, class Chain, call_extra Extra>
[[gnu::noinline]] result<T> block_on_call(Chain& policies, std::string_view key,
                                          operation_ref<T> op, const Extra& extra) {
  return sync_wait(as_step(call<T>(&policies, key, op, options_in(extra))), stop_in(extra));
}

template <class Op>
using result_of_t = result<value_of_t<lent_t<Op>>>;

/// A blocking call's result, if that is known at once.
template <class T, class Chain, call_extra Extra>
HOLDFAST_HOT inline std::optional<result<T>> without_blocking(Chain& policies, std::string_view key,
                                                              const Extra& extra) {
  if (stop_in(extra).stop_requested()) return result<T>(failure(errc::cancelled));
  if constexpr (is_call_options<Extra>) {
    if (extra.within.count() <= 0 || !allows_hit(&extra.values)) return std::nullopt;
  }
  return shortcut<T>(policies, key, policies.keys().env());
}

template <class Chain, class Op, call_extra Extra>
result_of_t<Op> blocking_call(Chain& policies, std::string_view key, Op& op, const Extra& extra) {
  using T = value_of_t<lent_t<Op>>;
  std::optional<result<T>> known = without_blocking<T>(policies, key, extra);
  if (known) return std::move(*known);
  std::conditional_t<std::same_as<lent_t<Op>, Op>, Op&, lent_t<Op>> callee = op;
  return block_on_call(policies, key, operation_ref<T>(callee), extra);
}

template <class Chain, class Op, class... Options>
task<result<value_of_t<Op>>> lazy_call(std::shared_ptr<Chain> policies, std::string_view key, Op op,
                                       Options... options) {
  return as_step(call<value_of_t<Op>>(std::move(policies), std::string(key), std::move(op),
                                      std::move(options)...));
}

}  // namespace holdfast::detail
