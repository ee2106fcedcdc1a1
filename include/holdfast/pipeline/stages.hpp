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
concept is_instant = Policy::takes_no_time;

template <class Policy>
inline constexpr stage plain_stage = [] {
  stage made{.takes_no_time = is_instant<Policy>};
  if constexpr (enters<Policy>) {
    made.enter = [](void* policy, passage& call) { static_cast<Policy*>(policy)->enter(call); };
  }
  if constexpr (leaves<Policy>) {
    made.leave = [](void* policy, passage& call, any_result& outcome) {
      static_cast<Policy*>(policy)->leave(call, outcome);
    };
  }
  return made;
}();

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

/// The route through one policy that another holds, which then goes on with the holder's `next`.
template <class Policy, class Next>
class held_route : pinned {
  using T = value_t<Next>;

 public:
  held_route(void* policy, Next next) : held_{policy}, next_(std::move(next)) {}

  any_next from(std::size_t place) const noexcept { return {&way_, place}; }

 private:
  static void go_on(void* self, context& inside, any_task& started) {
    started.hold(static_cast<held_route*>(self)->next_(inside));
  }

  static bool go_behind(void* self, context& ctx, std::size_t place, background_work work) {
    if constexpr (requires(const Next& next) { next.leave_behind(ctx, nullptr); }) {
      const held_route& front = *static_cast<held_route*>(self);
      return front.next_.leave_behind(
          ctx, [policy = front.held_.policy, place, work](context& behind, auto own) -> task<void> {
            const held_route again(policy, Next{own});
            co_await work(behind, again.from(place));
          });
    }
    return false;
  }

  static constexpr operation_kind as_step{.go_on = &go_on, .go_behind = &go_behind};

  const stage* const stage_ = stage_of<Policy, T, true>();
  const held_policy held_;
  Next next_;
  const route way_{nullptr,         &held_, &stage_, 1, &kind_of<stored_t<T>, shares_runs<Policy>>,
                   {this, &as_step}};
};

}  // namespace detail

/// Awaits `next` inside `inner`, a policy of any form: for a policy that is made of others.
/// `inner` must outlive the task.
template <policy Policy, class Next>
step<Next> run_policy(Policy& inner, context& ctx, Next next) {
  const detail::held_route<Policy, Next> way(
      const_cast<std::remove_const_t<Policy>*>(std::addressof(inner)), std::move(next));
  co_return co_await detail::typed_next<value_t<Next>>{way.from(0)}(ctx);
}

}  // namespace holdfast
