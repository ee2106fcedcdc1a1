// The adapters through which the engine calls a policy, whichever form that has.
#pragma once

#include <holdfast/pipeline/walk.hpp>
#include <holdfast/policy.hpp>

namespace holdfast {

namespace detail {

/// The passage keeps `Next`, so that a coroutine may take it by reference as safely as by value.
template <class Policy, class Next>
void start_coroutine(void* policy, passage& call) {
  auto& self = *static_cast<Policy*>(policy);
  if constexpr (std::same_as<Next, any_next>) {
    call.finish_with(self(call.outer(), call.next()));
  } else {
    call.finish_with(self(call.outer(), call.keep<Next>(call.next())));
  }
}

template <class Policy, class Next>
inline constexpr stage coroutine_stage{&start_coroutine<Policy, Next>};

template <class Policy>
inline constexpr stage plain_stage =
    [] { stage made{.takes_no_time = requires {requires Policy::takes_no_time; }
};
if constexpr (enters<Policy>) {
  made.enter = [](void* policy, passage& call) { static_cast<Policy*>(policy)->enter(call); };
}
if constexpr (leaves<Policy>) {
  made.leave = [](void* policy, passage& call, any_result& outcome) {
    static_cast<Policy*>(policy)->leave(call, outcome);
  };
}
return made;
}
();

/// For a call that gives a `T`. Only the first and the third depend on that.
template <class Policy, class T, bool has_runs>
constexpr const stage* stage_of() noexcept {
  if constexpr (wraps_typed<Policy>) {
    return &coroutine_stage<Policy, typed_next<T, has_runs>>;
  } else if constexpr (wraps_boxed<Policy, any_next>) {
    return &coroutine_stage<Policy, any_next>;
  } else if constexpr (wraps_boxed<Policy>) {
    return &coroutine_stage<Policy, any_next_of<T>>;
  } else {
    return &plain_stage<Policy>;
  }
}

}  // namespace detail

/// Awaits `next` inside `inner`, a policy of any form: for a policy that is made of others.
/// `inner` must outlive the task.
template <policy Policy, class Next>
step<Next> run_policy(Policy& inner, context& ctx, Next next) {
  using T = value_t<Next>;

  static constexpr detail::operation_kind as_step{
      .go_on = [](void* rest, context& inside, detail::any_task& started) {
        started.hold((*static_cast<Next*>(rest))(inside));
      }};
  const detail::stage* const its = detail::stage_of<Policy, T, true>();
  const detail::held_policy held{const_cast<std::remove_const_t<Policy>*>(std::addressof(inner))};
  const auto* const kind = &detail::kind_of<stored_t<T>, detail::shares_runs<Policy>>;
  const detail::route way{nullptr, &held, &its, 1, kind, {&next, &as_step}};
  co_return co_await detail::typed_next<T>{{&way, 0}}(ctx);
}

}  // namespace holdfast
